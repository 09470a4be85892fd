-- Inserts rely on this trigger to fill a NOT NULL column.
SET lock_timeout = '1s';
DROP TRIGGER fill_slug ON article;
