-- Outside UTC, each stored timestamp has to be converted.
SET lock_timeout = '1s';
SET timezone = 'Pacific/Auckland';
ALTER TABLE purchase ALTER COLUMN placed_at TYPE timestamptz;
