-- The application still uses the old name.
SET lock_timeout = '1s';
ALTER TABLE booking RENAME TO reservation;
