-- No statement fails on the server, so the only harm seen there is the wait for the lock.
ALTER TABLE customer ALTER COLUMN name DROP NOT NULL;
