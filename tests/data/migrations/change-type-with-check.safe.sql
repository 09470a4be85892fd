-- The CHECK is dropped for the change, put back NOT VALID and validated later.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE customer DROP CONSTRAINT customer_phone_check;
ALTER TABLE customer ALTER COLUMN phone TYPE varchar(40);
ALTER TABLE customer ADD CONSTRAINT customer_phone_check CHECK (phone <> '') NOT VALID;
COMMIT;
BEGIN;
ALTER TABLE customer VALIDATE CONSTRAINT customer_phone_check;
COMMIT;
