-- Once its default is gone, the new column fails every insert that does not name it.
SET lock_timeout = '1s';
ALTER TABLE customer ADD COLUMN verified boolean NOT NULL DEFAULT false;
ALTER TABLE customer ALTER COLUMN verified DROP DEFAULT;
