# The server merges the key into the row's latest value. \x7b and \x7d are braces.

setup
{
  CREATE TABLE "User" (id serial PRIMARY KEY, settings jsonb NOT NULL, "updatedAt" timestamptz NOT NULL DEFAULT now());
  INSERT INTO "User" (settings) VALUES (E'\x7b"theme": "dark"\x7d');
}

teardown
{
  DROP TABLE "User";
}

session join_beta
step a1 { SELECT "public"."User"."id", "public"."User"."settings" FROM "public"."User"
          WHERE ("public"."User"."id" = 1 AND 1=1) LIMIT 1 OFFSET 0; }
step a2 { UPDATE "User" SET settings = settings || E'\x7b"beta":true\x7d', "updatedAt" = now() WHERE id = 1; }

session set_language
step b1 { SELECT "public"."User"."id", "public"."User"."settings" FROM "public"."User"
          WHERE ("public"."User"."id" = 1 AND 1=1) LIMIT 1 OFFSET 0; }
step b2 { UPDATE "User" SET settings = settings || E'\x7b"language":"fr"\x7d', "updatedAt" = now() WHERE id = 1; }
