-- Each batch locks a few rows and commits.
SET lock_timeout = '1s';
BEGIN;
UPDATE customer SET email = lower(email) WHERE id >= 1 AND id < 3;
COMMIT;
BEGIN;
UPDATE customer SET email = lower(email) WHERE id >= 3 AND id < 5;
COMMIT;
