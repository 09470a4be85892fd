-- The locks taken to add the key still block writes during validation.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD CONSTRAINT purchase_customer_fk FOREIGN KEY (customer_id) REFERENCES customer (id) NOT VALID;
ALTER TABLE purchase VALIDATE CONSTRAINT purchase_customer_fk;
