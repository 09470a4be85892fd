-- A concurrent rebuild makes a second index and swaps it in.
SET lock_timeout = '1s';
REINDEX INDEX CONCURRENTLY purchase_customer_idx;
