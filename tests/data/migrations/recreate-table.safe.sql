-- The new table takes a name that is free.
SET lock_timeout = '1s';
CREATE TABLE reservation (id int PRIMARY KEY, starts_on date);
