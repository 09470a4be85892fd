-- Inserts rely on the expression to fill a NOT NULL column.
SET lock_timeout = '1s';
ALTER TABLE article ALTER COLUMN size DROP EXPRESSION;
