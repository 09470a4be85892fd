-- jsonb can be compared.
SET lock_timeout = '1s';
ALTER TABLE tag ADD COLUMN style jsonb;
