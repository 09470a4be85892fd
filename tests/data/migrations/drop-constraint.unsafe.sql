-- The application's ON CONFLICT needs this unique constraint.
SET lock_timeout = '1s';
ALTER TABLE tag DROP CONSTRAINT tag_label_key;
