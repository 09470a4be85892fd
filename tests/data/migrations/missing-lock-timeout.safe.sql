-- The timeout bounds how long other work can queue.
SET lock_timeout = '1s';
ALTER TABLE customer ADD COLUMN note text;
