-- Raising a length limit changes only the catalog.
SET lock_timeout = '1s';
ALTER TABLE customer ALTER COLUMN name TYPE varchar(80);
