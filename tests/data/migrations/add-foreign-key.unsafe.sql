-- Writes to both tables wait while every reference is looked up.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD CONSTRAINT purchase_customer_fk FOREIGN KEY (customer_id) REFERENCES customer (id);
