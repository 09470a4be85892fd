-- The application no longer names this column.
SET lock_timeout = '1s';
ALTER TABLE customer DROP COLUMN old_fax;
