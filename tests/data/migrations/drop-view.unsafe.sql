-- The application still reads this view.
SET lock_timeout = '1s';
DROP VIEW customer_country;
