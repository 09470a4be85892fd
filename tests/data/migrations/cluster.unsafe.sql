-- CLUSTER copies the table in index order under ACCESS EXCLUSIVE.
SET lock_timeout = '1s';
CLUSTER purchase USING purchase_customer_idx;
