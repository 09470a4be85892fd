-- The key adopts an index that was built concurrently on a NOT NULL column.
SET lock_timeout = '1s';
CREATE UNIQUE INDEX CONCURRENTLY visit_pkey ON visit (id);
ALTER TABLE visit ADD CONSTRAINT visit_pkey PRIMARY KEY USING INDEX visit_pkey;
