-- The table moves off the application's search path.
SET lock_timeout = '1s';
ALTER TABLE booking SET SCHEMA billing;
