# Each locks the batch first, so the later one sees that it is the last.

setup
{
  CREATE TABLE batches (id bigint PRIMARY KEY, status text NOT NULL);
  CREATE TABLE imports (id bigint PRIMARY KEY, batch_id bigint NOT NULL REFERENCES batches, status text NOT NULL, finished_at timestamptz);
  INSERT INTO batches VALUES (1, 'running');
  INSERT INTO imports VALUES (1, 1, 'running', NULL), (2, 1, 'running', NULL);
}

teardown
{
  DROP TABLE imports, batches;
}

session first
setup { BEGIN; }
step a1 { SELECT 1 AS one FROM "batches" WHERE "batches"."id" = 1 LIMIT 1 FOR UPDATE; }
step a2 { UPDATE "imports" SET "status" = 'done', "finished_at" = now() WHERE "imports"."id" = 1; }
step a3 { UPDATE "batches" SET "status" = 'done' WHERE "batches"."id" = 1
          AND NOT EXISTS (SELECT 1 FROM "imports" WHERE "imports"."batch_id" = 1 AND "imports"."status" != 'done'); }
step a4 { COMMIT; }

session second
setup { BEGIN; }
step b1 { SELECT 1 AS one FROM "batches" WHERE "batches"."id" = 1 LIMIT 1 FOR UPDATE; }
step b2 { UPDATE "imports" SET "status" = 'done', "finished_at" = now() WHERE "imports"."id" = 2; }
step b3 { UPDATE "batches" SET "status" = 'done' WHERE "batches"."id" = 1
          AND NOT EXISTS (SELECT 1 FROM "imports" WHERE "imports"."batch_id" = 1 AND "imports"."status" != 'done'); }
step b4 { COMMIT; }
