-- VACUUM FULL copies the table under ACCESS EXCLUSIVE.
SET lock_timeout = '1s';
VACUUM FULL purchase;
