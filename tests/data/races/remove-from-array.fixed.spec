# The server removes the code if it is still there, and the caller looks at the row count.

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
step a2 { update "users" set "spare_codes" = array_remove("spare_codes", 'k7fq'), "updated_at" = now()
          where "id" = 1 and 'k7fq' = any("spare_codes"); }

session laptop
step b1 { select * from "users" where "id" = 1 limit 1; }
step b2 { update "users" set "spare_codes" = array_remove("spare_codes", 'm2xd'), "updated_at" = now()
          where "id" = 1 and 'm2xd' = any("spare_codes"); }
