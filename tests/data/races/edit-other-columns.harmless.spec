# Both load the whole row, but each saves only the column that its user changed, and the time.

setup
{
  CREATE TABLE profiles (id bigserial PRIMARY KEY, name text NOT NULL, city text NOT NULL, page_size int NOT NULL, updated_at timestamptz NOT NULL);
  INSERT INTO profiles (name, city, page_size, updated_at) VALUES ('Ann', 'Leeds', 20, '2024-03-01');
}

teardown
{
  DROP TABLE profiles;
}

session move
setup { BEGIN; }
step a1 { SELECT "profiles".* FROM "profiles" WHERE "profiles"."id" = 1 LIMIT 1; }
step a2 { UPDATE "profiles" SET "city" = 'York', "updated_at" = now() WHERE "profiles"."id" = 1; }
step a3 { COMMIT; }

session show_more
setup { BEGIN; }
step b1 { SELECT "profiles".* FROM "profiles" WHERE "profiles"."id" = 1 LIMIT 1; }
step b2 { UPDATE "profiles" SET "page_size" = 50, "updated_at" = now() WHERE "profiles"."id" = 1; }
step b3 { COMMIT; }
