-- The column is committed first, then filled in batches.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE customer ADD COLUMN greeting text;
COMMIT;
BEGIN;
UPDATE customer SET greeting = 'Dear ' || name WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
UPDATE customer SET greeting = 'Dear ' || name WHERE id >= 3 AND id < 5;
COMMIT;
