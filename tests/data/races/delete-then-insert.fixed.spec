# Each locks the account first, so the later set replaces the earlier.

setup
{
  CREATE TABLE account (id int PRIMARY KEY);
  CREATE TABLE backup_code (id bigserial PRIMARY KEY, account_id int NOT NULL REFERENCES account, digest text NOT NULL);
  INSERT INTO account VALUES (1);
  INSERT INTO backup_code (account_id, digest) VALUES (1, '0a13'), (1, 'b6c9');
}

teardown
{
  DROP TABLE backup_code, account;
}

session first
setup { BEGIN; }
step a1 { SELECT id FROM account WHERE id = 1 FOR UPDATE; }
step a2 { DELETE FROM backup_code WHERE account_id = 1; }
step a3 { INSERT INTO backup_code (account_id, digest) VALUES (1, 'c41d'), (1, '9be0'); }
step a4 { COMMIT; }

session second
setup { BEGIN; }
step b1 { SELECT id FROM account WHERE id = 1 FOR UPDATE; }
step b2 { DELETE FROM backup_code WHERE account_id = 1; }
step b3 { INSERT INTO backup_code (account_id, digest) VALUES (1, '77a2'), (1, 'e5f8'); }
step b4 { COMMIT; }
