-- Inserts rely on this default to fill a NOT NULL column.
SET lock_timeout = '1s';
ALTER TABLE customer ALTER COLUMN country DROP DEFAULT;
