-- int and bigint are stored differently, so the table is rewritten.
SET lock_timeout = '1s';
ALTER TABLE purchase ALTER COLUMN cents TYPE bigint;
