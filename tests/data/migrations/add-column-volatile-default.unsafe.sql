-- A volatile default is computed for each row, so the table is rewritten.
SET lock_timeout = '1s';
ALTER TABLE customer ADD COLUMN token uuid DEFAULT gen_random_uuid();
