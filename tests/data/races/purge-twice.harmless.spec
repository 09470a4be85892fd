# Two cleaners list the same expired tokens. Deleting them twice is the same as deleting them once.

setup
{
  CREATE TABLE token (id serial PRIMARY KEY, expires_at timestamptz NOT NULL);
  INSERT INTO token (expires_at) VALUES ('2020-01-01'), ('2020-01-02'), ('2999-01-01');
}

teardown
{
  DROP TABLE token;
}

session first
step a1 { SELECT id FROM token WHERE expires_at < now() ORDER BY id LIMIT 500; }
step a2 { DELETE FROM token WHERE id IN (1, 2); }

session second
step b1 { SELECT id FROM token WHERE expires_at < now() ORDER BY id LIMIT 500; }
step b2 { DELETE FROM token WHERE id IN (1, 2); }
