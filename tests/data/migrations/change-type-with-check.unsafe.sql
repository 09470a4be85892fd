-- Widening needs no rewrite, but the column's CHECK is tested again on every row.
SET lock_timeout = '1s';
ALTER TABLE customer ALTER COLUMN phone TYPE varchar(40);
