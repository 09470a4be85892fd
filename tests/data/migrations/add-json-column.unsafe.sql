-- json has no equality operator, so SELECT DISTINCT over the whole row fails.
SET lock_timeout = '1s';
ALTER TABLE tag ADD COLUMN style json;
