-- A commit releases both locks before validation starts.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE purchase ADD CONSTRAINT purchase_customer_fk FOREIGN KEY (customer_id) REFERENCES customer (id) NOT VALID;
COMMIT;
BEGIN;
ALTER TABLE purchase VALIDATE CONSTRAINT purchase_customer_fk;
COMMIT;
