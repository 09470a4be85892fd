-- A trigger keeps a plain column up to date, and old rows are filled in batches.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE purchase ADD COLUMN tax int;
CREATE FUNCTION fill_tax() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN NEW.tax := NEW.cents / 5; RETURN NEW; END';
CREATE TRIGGER fill_tax BEFORE INSERT OR UPDATE ON purchase FOR EACH ROW EXECUTE FUNCTION fill_tax();
COMMIT;
BEGIN;
UPDATE purchase SET tax = cents / 5 WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
UPDATE purchase SET tax = cents / 5 WHERE id >= 3 AND id < 5;
COMMIT;
