-- The new label is added beside the old one.
SET lock_timeout = '1s';
ALTER TYPE purchase_state ADD VALUE 'settled' AFTER 'paid';
