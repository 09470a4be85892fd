-- The application no longer uses this table.
SET lock_timeout = '1s';
DROP TABLE old_import;
