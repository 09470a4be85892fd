-- Forcing the creation replaces a table in use with one of another shape.
SET lock_timeout = '1s';
DROP TABLE IF EXISTS booking;
CREATE TABLE booking (id int PRIMARY KEY, starts_on date);
