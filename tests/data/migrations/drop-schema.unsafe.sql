-- The application still uses this schema.
SET lock_timeout = '1s';
DROP SCHEMA billing CASCADE;
