-- The application no longer reads this view.
SET lock_timeout = '1s';
DROP VIEW old_customer_list;
