-- Each table that uses the domain is closed to writes while its rows are tested.
SET lock_timeout = '1s';
ALTER DOMAIN quantity ADD CONSTRAINT quantity_positive CHECK (VALUE > 0);
