-- Inserts rely on this trigger to fill a NOT NULL column.
SET lock_timeout = '1s';
ALTER TABLE article DISABLE TRIGGER fill_slug;
