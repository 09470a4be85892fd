-- The application no longer draws from this sequence.
SET lock_timeout = '1s';
DROP SEQUENCE old_receipt_number;
