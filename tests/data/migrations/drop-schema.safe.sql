-- The application no longer uses this schema.
SET lock_timeout = '1s';
DROP SCHEMA old_billing CASCADE;
