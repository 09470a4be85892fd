-- The lock taken to add the constraint is still held during validation.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD CONSTRAINT purchase_cents_check CHECK (cents >= 0) NOT VALID;
ALTER TABLE purchase VALIDATE CONSTRAINT purchase_cents_check;
