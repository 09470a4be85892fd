-- Every write of the application passes this test.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD CONSTRAINT purchase_items_limit CHECK (items <= 99) NOT VALID;
