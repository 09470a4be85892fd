-- The identity moves to a range of its own and still accepts supplied ids.
SET lock_timeout = '1s';
ALTER TABLE article ALTER COLUMN id RESTART WITH 5000;
