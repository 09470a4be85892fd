-- The new column's index is built while the table is still locked.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD COLUMN tag_id int REFERENCES tag (id);
CREATE INDEX purchase_tag_idx ON purchase (tag_id);
