-- A plain column takes the sequence as its default, and old rows are numbered in batches.
SET lock_timeout = '1s';
BEGIN;
CREATE SEQUENCE purchase_number_seq;
ALTER TABLE purchase ADD COLUMN number bigint;
ALTER TABLE purchase ALTER COLUMN number SET DEFAULT nextval('purchase_number_seq');
COMMIT;
BEGIN;
UPDATE purchase SET number = nextval('purchase_number_seq') WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
UPDATE purchase SET number = nextval('purchase_number_seq') WHERE id >= 3 AND id < 5;
COMMIT;
