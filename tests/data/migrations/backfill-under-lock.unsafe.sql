-- The lock taken to add the column is held through the whole backfill.
SET lock_timeout = '1s';
ALTER TABLE customer ADD COLUMN greeting text;
UPDATE customer SET greeting = 'Dear ' || name;
