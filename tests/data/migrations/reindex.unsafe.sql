-- The table is read to rebuild the index while writes and the planning of reads wait.
SET lock_timeout = '1s';
REINDEX INDEX purchase_customer_idx;
