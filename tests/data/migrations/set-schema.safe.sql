-- A view shows the table in the other schema, and the table stays.
SET lock_timeout = '1s';
CREATE VIEW billing.booking AS SELECT id, days FROM public.booking;
