-- A new column whose domain has a constraint rewrites the table, even with no default.
SET lock_timeout = '1s';
CREATE DOMAIN percentage AS int CHECK (VALUE BETWEEN 0 AND 100);
ALTER TABLE purchase ADD COLUMN discount percentage;
