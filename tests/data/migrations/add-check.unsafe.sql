-- Every row is tested under ACCESS EXCLUSIVE.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD CONSTRAINT purchase_cents_check CHECK (cents >= 0);
