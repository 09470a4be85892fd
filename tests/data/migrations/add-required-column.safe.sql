-- A constant default needs no rewrite, and it stays for inserts that do not name the column.
SET lock_timeout = '1s';
ALTER TABLE customer ADD COLUMN verified boolean NOT NULL DEFAULT false;
