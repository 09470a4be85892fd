# Each import sees the other still running, so neither closes the batch.
# https://github.com/maybe-finance/maybe/pull/2219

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
step a1 { UPDATE "imports" SET "status" = 'done', "finished_at" = now() WHERE "imports"."id" = 1; }
step a2 { UPDATE "batches" SET "status" = 'done' WHERE "batches"."id" = 1
          AND NOT EXISTS (SELECT 1 FROM "imports" WHERE "imports"."batch_id" = 1 AND "imports"."status" != 'done'); }
step a3 { COMMIT; }

session second
setup { BEGIN; }
step b1 { UPDATE "imports" SET "status" = 'done', "finished_at" = now() WHERE "imports"."id" = 2; }
step b2 { UPDATE "batches" SET "status" = 'done' WHERE "batches"."id" = 1
          AND NOT EXISTS (SELECT 1 FROM "imports" WHERE "imports"."batch_id" = 1 AND "imports"."status" != 'done'); }
step b3 { COMMIT; }
