-- A concurrent drop waits without making others queue, so it needs no timeout.
DROP INDEX CONCURRENTLY purchase_customer_idx;
