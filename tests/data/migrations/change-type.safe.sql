-- A second column of the new type is kept in step by a trigger and filled in batches.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE purchase ADD COLUMN cents_wide bigint;
CREATE FUNCTION copy_cents() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN NEW.cents_wide := NEW.cents; RETURN NEW; END';
CREATE TRIGGER copy_cents BEFORE INSERT OR UPDATE ON purchase FOR EACH ROW EXECUTE FUNCTION copy_cents();
COMMIT;
BEGIN;
UPDATE purchase SET cents_wide = cents WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
UPDATE purchase SET cents_wide = cents WHERE id >= 3 AND id < 5;
COMMIT;
