-- The application no longer casts to this domain.
SET lock_timeout = '1s';
DROP DOMAIN old_postcode;
