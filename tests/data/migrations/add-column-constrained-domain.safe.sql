-- The column has the base type, and the rule is a table constraint validated later.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE purchase ADD COLUMN discount int;
ALTER TABLE purchase ADD CONSTRAINT purchase_discount_check CHECK (discount BETWEEN 0 AND 100) NOT VALID;
COMMIT;
BEGIN;
ALTER TABLE purchase VALIDATE CONSTRAINT purchase_discount_check;
COMMIT;
