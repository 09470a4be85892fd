-- The column, its index and its key each come in a step of their own.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD COLUMN tag_id int;
CREATE INDEX CONCURRENTLY purchase_tag_idx ON purchase (tag_id);
ALTER TABLE purchase ADD CONSTRAINT purchase_tag_fk FOREIGN KEY (tag_id) REFERENCES tag (id) NOT VALID;
ALTER TABLE purchase VALIDATE CONSTRAINT purchase_tag_fk;
