-- No unique keys but the accounts': whatever is done twice must be able to show.
CREATE TABLE accounts (id integer PRIMARY KEY, balance numeric(12,2) NOT NULL);
INSERT INTO accounts SELECT generate_series(1, 10), 1000;

CREATE TABLE invoices (id text NOT NULL, number bigint NOT NULL);
CREATE TABLE receipts (invoice text NOT NULL);
CREATE TABLE turns (id text NOT NULL, tally bigint NOT NULL);
CREATE TABLE tally (total bigint NOT NULL);
INSERT INTO tally VALUES (0);
