-- The application still casts to this domain.
SET lock_timeout = '1s';
DROP DOMAIN postcode;
