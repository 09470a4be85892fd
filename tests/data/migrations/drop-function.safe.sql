-- The application no longer calls this function.
SET lock_timeout = '1s';
DROP FUNCTION old_with_tax(bigint);
