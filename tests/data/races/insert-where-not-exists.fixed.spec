# A unique index decides.

setup
{
  CREATE TABLE mount (id bigserial PRIMARY KEY, owner text NOT NULL, path text NOT NULL, created_at timestamptz NOT NULL DEFAULT now());
  CREATE UNIQUE INDEX ON mount (owner, path);
}

teardown
{
  DROP TABLE mount;
}

session first
setup { BEGIN; }
step a1 { INSERT INTO mount (owner, path) VALUES ('ann', '/photos') ON CONFLICT (owner, path) DO NOTHING; }
step a2 { COMMIT; }

session second
setup { BEGIN; }
step b1 { INSERT INTO mount (owner, path) VALUES ('ann', '/photos') ON CONFLICT (owner, path) DO NOTHING; }
step b2 { COMMIT; }
