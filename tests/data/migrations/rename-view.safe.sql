-- A second view supplies the new name while the old one stays.
SET lock_timeout = '1s';
CREATE VIEW customer_region AS SELECT id, country FROM customer;
