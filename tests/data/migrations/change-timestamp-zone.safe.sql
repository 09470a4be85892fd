-- In UTC the stored values stay as they are.
SET lock_timeout = '1s';
SET timezone = 'UTC';
ALTER TABLE purchase ALTER COLUMN placed_at TYPE timestamptz;
