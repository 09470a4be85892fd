# Each saves the list without the code that it spent, so one spent code comes back.
# https://github.com/projectsend/projectsend/pull/1704

setup
{
  CREATE TABLE users (id bigserial PRIMARY KEY, email text NOT NULL, spare_codes text[] NOT NULL, updated_at timestamptz);
  INSERT INTO users (email, spare_codes) VALUES ('ann@example.org', ARRAY['k7fq', 'm2xd', 'w9rb']);
}

teardown
{
  DROP TABLE users;
}

session phone
step a1 { select * from "users" where "id" = 1 limit 1; }
step a2 { update "users" set "spare_codes" = ARRAY['m2xd', 'w9rb'], "updated_at" = now() where "id" = 1; }

session laptop
step b1 { select * from "users" where "id" = 1 limit 1; }
step b2 { update "users" set "spare_codes" = ARRAY['k7fq', 'w9rb'], "updated_at" = now() where "id" = 1; }
