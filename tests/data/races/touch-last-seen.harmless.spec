# Both stamp the login with their own clock. Either time will do.

setup
{
  CREATE TABLE logins (id bigserial PRIMARY KEY, token text NOT NULL UNIQUE, user_id int NOT NULL, last_seen_at timestamp NOT NULL);
  INSERT INTO logins (token, user_id, last_seen_at) VALUES ('f3a9', 7, '2024-03-01 08:00:00');
}

teardown
{
  DROP TABLE logins;
}

session page
step a1 { SELECT "logins".* FROM "logins" WHERE "logins"."token" = 'f3a9' LIMIT 1; }
step a2 { UPDATE "logins" SET "last_seen_at" = '2024-03-01 09:30:00.120417' WHERE "logins"."id" = 1; }

session poll
step b1 { SELECT "logins".* FROM "logins" WHERE "logins"."token" = 'f3a9' LIMIT 1; }
step b2 { UPDATE "logins" SET "last_seen_at" = '2024-03-01 09:30:00.131902' WHERE "logins"."id" = 1; }
