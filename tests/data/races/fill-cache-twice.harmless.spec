# Both miss the cache and store the same rendering. Only a little work is wasted.

setup
{
  CREATE TABLE article (id int PRIMARY KEY, source text NOT NULL);
  CREATE TABLE cache (key text PRIMARY KEY, value text NOT NULL, expires_at timestamptz NOT NULL);
  INSERT INTO article VALUES (1, '*Hello*');
}

teardown
{
  DROP TABLE cache, article;
}

session first
step a1 { SELECT value FROM cache WHERE key = 'article/1' AND expires_at > now(); }
step a2 { SELECT source FROM article WHERE id = 1; }
step a3 { INSERT INTO cache VALUES ('article/1', '<em>Hello</em>', now() + interval '1 hour')
          ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at; }

session second
step b1 { SELECT value FROM cache WHERE key = 'article/1' AND expires_at > now(); }
step b2 { SELECT source FROM article WHERE id = 1; }
step b3 { INSERT INTO cache VALUES ('article/1', '<em>Hello</em>', now() + interval '1 hour')
          ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at; }
