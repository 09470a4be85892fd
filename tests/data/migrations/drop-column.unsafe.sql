-- The application still reads and writes this column.
SET lock_timeout = '1s';
ALTER TABLE customer DROP COLUMN phone;
