-- A plain refresh shuts out the view's readers while it is rebuilt.
SET lock_timeout = '1s';
REFRESH MATERIALIZED VIEW purchase_count;
