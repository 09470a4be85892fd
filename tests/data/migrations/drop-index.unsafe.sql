-- A plain drop waits for ACCESS EXCLUSIVE on the table, and all work queues behind it.
DROP INDEX purchase_customer_idx;
