-- A concurrent refresh lets readers in, and nothing else writes to the view.
SET lock_timeout = '1s';
REFRESH MATERIALIZED VIEW CONCURRENTLY purchase_count;
