-- A default takes over from the expression in the same transaction.
SET lock_timeout = '1s';
ALTER TABLE article ALTER COLUMN size DROP EXPRESSION;
ALTER TABLE article ALTER COLUMN size SET DEFAULT 0;
