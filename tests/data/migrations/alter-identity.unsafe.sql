-- GENERATED ALWAYS refuses the ids that the application supplies.
SET lock_timeout = '1s';
ALTER TABLE article ALTER COLUMN id SET GENERATED ALWAYS;
