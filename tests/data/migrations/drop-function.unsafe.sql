-- The application still calls this function.
SET lock_timeout = '1s';
DROP FUNCTION with_tax(bigint);
