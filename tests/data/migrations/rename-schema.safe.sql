-- A new schema shows the table through a view while the old one stays.
SET lock_timeout = '1s';
CREATE SCHEMA finance;
CREATE VIEW finance.invoice AS SELECT id, cents FROM billing.invoice;
