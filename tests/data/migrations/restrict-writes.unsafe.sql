-- NOT VALID spares the old rows, but new purchases still fail this test.
SET lock_timeout = '1s';
ALTER TABLE purchase ADD CONSTRAINT purchase_items_limit CHECK (items <= 2) NOT VALID;
