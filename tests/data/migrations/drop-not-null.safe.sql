-- The timeout bounds the wait; whether clients cope with nulls is not tested here.
SET lock_timeout = '1s';
ALTER TABLE customer ALTER COLUMN name DROP NOT NULL;
