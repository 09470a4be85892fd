-- No statement depends on this constraint.
SET lock_timeout = '1s';
ALTER TABLE tag DROP CONSTRAINT old_tag_label_check;
