-- No unique keys but the accounts': whatever is done twice must be able to show.
CREATE TABLE accounts (id integer PRIMARY KEY, balance numeric(12,2) NOT NULL, lowest integer);
INSERT INTO accounts
SELECT id, 1000, CASE id WHEN 1 THEN NULL WHEN 2 THEN -500 WHEN 3 THEN 900 ELSE 0 END
FROM generate_series(1, 10) AS id;

CREATE TABLE invoices (id text NOT NULL, number bigint NOT NULL);
CREATE TABLE receipts (invoice text NOT NULL);
CREATE TABLE chores (job bigint NOT NULL);
CREATE TABLE starts (job bigint, limit_key text, started_at timestamptz, running bigint, running_for_key bigint);
CREATE TABLE turns (id text NOT NULL, tally bigint NOT NULL);
CREATE TABLE tally (total bigint NOT NULL);
INSERT INTO tally VALUES (0);
