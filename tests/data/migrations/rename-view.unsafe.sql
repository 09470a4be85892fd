-- The application still uses the old name.
SET lock_timeout = '1s';
ALTER VIEW customer_country RENAME TO customer_region;
