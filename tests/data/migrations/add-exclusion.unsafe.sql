-- The index is built and every row compared under ACCESS EXCLUSIVE.
SET lock_timeout = '1s';
ALTER TABLE booking ADD CONSTRAINT booking_no_overlap EXCLUDE USING gist (days WITH &&);
