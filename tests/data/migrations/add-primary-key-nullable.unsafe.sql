-- The index is ready, but the column is nullable, so the key scans for nulls.
SET lock_timeout = '1s';
CREATE UNIQUE INDEX CONCURRENTLY visit_pkey ON visit (token);
ALTER TABLE visit ADD CONSTRAINT visit_pkey PRIMARY KEY USING INDEX visit_pkey;
