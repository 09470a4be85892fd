-- The key's index is built under ACCESS EXCLUSIVE.
SET lock_timeout = '1s';
ALTER TABLE visit ADD CONSTRAINT visit_pkey PRIMARY KEY (id);
