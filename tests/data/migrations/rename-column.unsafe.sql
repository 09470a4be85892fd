-- The application still uses the old name.
SET lock_timeout = '1s';
ALTER TABLE customer RENAME COLUMN phone TO mobile;
