-- The application still uses this table.
SET lock_timeout = '1s';
DROP TABLE booking;
