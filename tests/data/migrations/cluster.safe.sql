-- There is no online CLUSTER up to version 18; a covering index gives the same locality.
SET lock_timeout = '1s';
CREATE INDEX CONCURRENTLY purchase_customer_cover_idx ON purchase (customer_id) INCLUDE (state, cents);
