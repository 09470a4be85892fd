-- The constraint's index is built under ACCESS EXCLUSIVE.
SET lock_timeout = '1s';
ALTER TABLE customer ADD CONSTRAINT customer_email_key UNIQUE (email);
