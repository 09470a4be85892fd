-- Deleting by key range names each table and locks only rows, so it needs no timeout.
BEGIN;
DELETE FROM redemption WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
DELETE FROM coupon WHERE id >= 1 AND id < 3;
COMMIT;
