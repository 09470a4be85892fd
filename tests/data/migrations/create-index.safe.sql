-- A concurrent build lets writes go on.
SET lock_timeout = '1s';
CREATE INDEX CONCURRENTLY purchase_state_idx ON purchase (state);
