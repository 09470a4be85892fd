-- A default set afterwards applies to new rows only; old rows are filled in batches.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE customer ADD COLUMN token uuid;
ALTER TABLE customer ALTER COLUMN token SET DEFAULT gen_random_uuid();
COMMIT;
BEGIN;
UPDATE customer SET token = gen_random_uuid() WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
UPDATE customer SET token = gen_random_uuid() WHERE id >= 3 AND id < 5;
COMMIT;
