-- Writes wait for the whole build.
SET lock_timeout = '1s';
CREATE INDEX purchase_state_idx ON purchase (state);
