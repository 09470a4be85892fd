-- The new name is a second column, filled in batches, and the old one stays.
SET lock_timeout = '1s';
BEGIN;
ALTER TABLE customer ADD COLUMN mobile varchar(20);
COMMIT;
BEGIN;
UPDATE customer SET mobile = phone WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
UPDATE customer SET mobile = phone WHERE id >= 3 AND id < 5;
COMMIT;
