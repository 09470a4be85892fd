# Both count one attendee for two seats, and three end up attending.
# https://github.com/calcom/cal.diy/pull/27389

setup
{
  CREATE TABLE workshop (id uuid PRIMARY KEY, title text NOT NULL, seats int NOT NULL, starts_at timestamptz NOT NULL);
  CREATE TABLE attendee (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), workshop_id uuid NOT NULL REFERENCES workshop,
    email text NOT NULL, created_at timestamptz NOT NULL DEFAULT now(), UNIQUE (workshop_id, email));
  INSERT INTO workshop VALUES ('3f0c8a52-6d1e-4b7a-9c44-0e5b2a7d91f6', 'Knots', 2, '2030-05-01 10:00+00');
  INSERT INTO attendee (workshop_id, email) SELECT id, 'cy@example.org' FROM workshop;
}

teardown
{
  DROP TABLE attendee, workshop;
}

session ann
step a1 { SELECT "id", "title", "seats", "starts_at" FROM "workshop" WHERE "id" = '3f0c8a52-6d1e-4b7a-9c44-0e5b2a7d91f6' LIMIT 1; }
step a2 { SELECT COUNT(*) AS "__count" FROM "attendee" WHERE "workshop_id" = '3f0c8a52-6d1e-4b7a-9c44-0e5b2a7d91f6'; }
step a3 { INSERT INTO "attendee" ("workshop_id", "email") VALUES ('3f0c8a52-6d1e-4b7a-9c44-0e5b2a7d91f6', 'ann@example.org')
          RETURNING "id", "created_at"; }

session bo
step b1 { SELECT "id", "title", "seats", "starts_at" FROM "workshop" WHERE "id" = '3f0c8a52-6d1e-4b7a-9c44-0e5b2a7d91f6' LIMIT 1; }
step b2 { SELECT COUNT(*) AS "__count" FROM "attendee" WHERE "workshop_id" = '3f0c8a52-6d1e-4b7a-9c44-0e5b2a7d91f6'; }
step b3 { INSERT INTO "attendee" ("workshop_id", "email") VALUES ('3f0c8a52-6d1e-4b7a-9c44-0e5b2a7d91f6', 'bo@example.org')
          RETURNING "id", "created_at"; }
