-- The application still writes the old label.
SET lock_timeout = '1s';
ALTER TYPE purchase_state RENAME VALUE 'paid' TO 'settled';
