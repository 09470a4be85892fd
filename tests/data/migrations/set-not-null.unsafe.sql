-- The table is searched for nulls under ACCESS EXCLUSIVE.
SET lock_timeout = '1s';
ALTER TABLE customer ALTER COLUMN email SET NOT NULL;
