-- Storing the expression's value in each row rewrites the table.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD COLUMN tax int GENERATED ALWAYS AS (cents / 5) STORED;
