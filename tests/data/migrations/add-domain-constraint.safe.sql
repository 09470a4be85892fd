-- The rule goes on the column instead, and is validated later.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE purchase ADD CONSTRAINT purchase_items_check CHECK (items > 0) NOT VALID;
COMMIT;
BEGIN;
ALTER TABLE purchase VALIDATE CONSTRAINT purchase_items_check;
COMMIT;
