-- A commit releases the lock before validation starts.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE purchase ADD CONSTRAINT purchase_cents_check CHECK (cents >= 0) NOT VALID;
COMMIT;
BEGIN;
ALTER TABLE purchase VALIDATE CONSTRAINT purchase_cents_check;
COMMIT;
