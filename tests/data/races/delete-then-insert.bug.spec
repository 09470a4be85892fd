# The second DELETE misses the first one's new codes, so both sets stay valid. The caller ignores the row count.
# https://github.com/Tr3kkR/Yuzu/pull/4173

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
step a1 { DELETE FROM backup_code WHERE account_id = 1; }
step a2 { INSERT INTO backup_code (account_id, digest) VALUES (1, 'c41d'), (1, '9be0'); }
step a3 { COMMIT; }

session second
setup { BEGIN; }
step b1 { DELETE FROM backup_code WHERE account_id = 1; }
step b2 { INSERT INTO backup_code (account_id, digest) VALUES (1, '77a2'), (1, 'e5f8'); }
step b3 { COMMIT; }
