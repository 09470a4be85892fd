-- A validated CHECK proves that there are no nulls, so SET NOT NULL skips its scan.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE customer ADD CONSTRAINT customer_email_present CHECK (email IS NOT NULL) NOT VALID;
COMMIT;
BEGIN;
ALTER TABLE customer VALIDATE CONSTRAINT customer_email_present;
COMMIT;
BEGIN;
ALTER TABLE customer ALTER COLUMN email SET NOT NULL;
ALTER TABLE customer DROP CONSTRAINT customer_email_present;
COMMIT;
