# The check is inside the INSERT, but cannot see the other's uncommitted row. The folder is mounted twice.
# https://github.com/owncloud/core/issues/30119

setup
{
  CREATE TABLE mount (id bigserial PRIMARY KEY, owner text NOT NULL, path text NOT NULL, created_at timestamptz NOT NULL DEFAULT now());
}

teardown
{
  DROP TABLE mount;
}

session first
setup { BEGIN; }
step a1 { INSERT INTO mount (owner, path) SELECT 'ann', '/photos'
          WHERE NOT EXISTS (SELECT 1 FROM mount WHERE owner = 'ann' AND path = '/photos'); }
step a2 { COMMIT; }

session second
setup { BEGIN; }
step b1 { INSERT INTO mount (owner, path) SELECT 'ann', '/photos'
          WHERE NOT EXISTS (SELECT 1 FROM mount WHERE owner = 'ann' AND path = '/photos'); }
step b2 { COMMIT; }
