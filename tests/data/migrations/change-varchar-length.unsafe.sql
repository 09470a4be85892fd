-- Lowering a length limit rewrites the table.
SET lock_timeout = '1s';
ALTER TABLE customer ALTER COLUMN name TYPE varchar(30);
