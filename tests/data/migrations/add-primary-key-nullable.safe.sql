-- The column becomes NOT NULL first, by way of a validated CHECK.
SET lock_timeout = '1s';
CREATE UNIQUE INDEX CONCURRENTLY visit_pkey ON visit (token);
ALTER TABLE visit ADD CONSTRAINT visit_token_present CHECK (token IS NOT NULL) NOT VALID;
ALTER TABLE visit VALIDATE CONSTRAINT visit_token_present;
ALTER TABLE visit ALTER COLUMN token SET NOT NULL;
ALTER TABLE visit ADD CONSTRAINT visit_pkey PRIMARY KEY USING INDEX visit_pkey;
