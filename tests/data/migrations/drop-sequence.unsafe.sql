-- The application still draws from this sequence.
SET lock_timeout = '1s';
DROP SEQUENCE receipt_number;
