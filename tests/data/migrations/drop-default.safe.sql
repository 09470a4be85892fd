-- This column is nullable and unused, so inserts do without its default.
SET lock_timeout = '1s';
ALTER TABLE customer ALTER COLUMN old_fax DROP DEFAULT;
