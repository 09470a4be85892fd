-- Numbering the existing rows rewrites the table.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD COLUMN number bigserial;
