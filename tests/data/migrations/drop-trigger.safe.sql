-- A default fills the column once the trigger is gone.
SET lock_timeout = '1s';
ALTER TABLE article ALTER COLUMN slug SET DEFAULT '';
DROP TRIGGER fill_slug ON article;
