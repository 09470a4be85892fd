# Each adds a key to the settings that it read, and the later save drops the other's. \x7b and \x7d are braces.
# https://github.com/civitai/civitai/pull/3986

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
step a2 { UPDATE "public"."User" SET "settings" = E'\x7b"beta":true,"theme":"dark"\x7d', "updatedAt" = now()
          WHERE ("public"."User"."id" = 1 AND 1=1) RETURNING "public"."User"."id"; }

session set_language
step b1 { SELECT "public"."User"."id", "public"."User"."settings" FROM "public"."User"
          WHERE ("public"."User"."id" = 1 AND 1=1) LIMIT 1 OFFSET 0; }
step b2 { UPDATE "public"."User" SET "settings" = E'\x7b"language":"fr","theme":"dark"\x7d', "updatedAt" = now()
          WHERE ("public"."User"."id" = 1 AND 1=1) RETURNING "public"."User"."id"; }
