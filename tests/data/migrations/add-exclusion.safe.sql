-- There is no online form, so the constraint goes on a new table that is filled in batches.
SET lock_timeout = '1s';
BEGIN;
CREATE TABLE booking_next (id int PRIMARY KEY, days int4range NOT NULL, EXCLUDE USING gist (days WITH &&));
COMMIT;
BEGIN;
INSERT INTO booking_next (id, days) SELECT id, days FROM booking WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
INSERT INTO booking_next (id, days) SELECT id, days FROM booking WHERE id >= 3 AND id < 5;
COMMIT;
