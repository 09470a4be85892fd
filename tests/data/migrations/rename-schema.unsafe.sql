-- The application still qualifies its table with the old name.
SET lock_timeout = '1s';
ALTER SCHEMA billing RENAME TO finance;
