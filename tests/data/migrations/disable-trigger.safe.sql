-- A default fills the column while the trigger is off.
SET lock_timeout = '1s';
ALTER TABLE article ALTER COLUMN slug SET DEFAULT '';
ALTER TABLE article DISABLE TRIGGER fill_slug;
