-- One UPDATE of the whole table keeps each row locked until the last is done.
SET lock_timeout = '1s';
UPDATE customer SET email = lower(email);
