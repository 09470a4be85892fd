ALTER TABLE unknot.jobs ADD limit_key text COLLATE "C", ADD tick timestamptz;

-- A queue has rows here only while it has a limit or is paused. The key '' stands for the whole
-- queue, and '*' for each key that has no row of its own.
CREATE TABLE unknot.limits (
  queue      text COLLATE "C",
  limit_key  text COLLATE "C",
  running    integer,
  per_second double precision,
  paused     boolean NOT NULL DEFAULT false,
  last_key   text COLLATE "C" NOT NULL DEFAULT '',
  new_until  timestamptz DEFAULT clock_timestamp() + interval '1 minute',
  PRIMARY KEY (queue, limit_key)
);

CREATE TABLE unknot.limit_clocks (
  queue     text COLLATE "C",
  limit_key text COLLATE "C",
  free_at   timestamptz NOT NULL,
  PRIMARY KEY (queue, limit_key)
);
CREATE INDEX limit_clocks_by_time ON unknot.limit_clocks (queue, free_at);

CREATE TABLE unknot.schedules (
  queue        text COLLATE "C",
  name         text COLLATE "C",
  cron         text,
  every        interval,
  time_zone    text NOT NULL,
  starts_at    timestamptz NOT NULL,
  next_at      timestamptz NOT NULL,
  catch_up     boolean NOT NULL,
  payload      json NOT NULL,
  priority     integer NOT NULL,
  dedup_key    text,
  ordering_key text,
  max_attempts integer NOT NULL,
  time_limit   interval,
  limit_key    text,
  PRIMARY KEY (queue, name)
);
CREATE INDEX schedules_due ON unknot.schedules (queue, next_at);

-- Whoever may work the queue today may go on doing so, with no new grant.
GRANT SELECT ON unknot.limits TO PUBLIC;
GRANT SELECT (queue, next_at) ON unknot.schedules TO PUBLIC;
DO $$
DECLARE
  given record;
BEGIN
  FOR given IN SELECT privilege_type, grantee
               FROM pg_catalog.pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
               WHERE oid = 'unknot.jobs'::regclass LOOP
    EXECUTE format('GRANT %s ON unknot.limits, unknot.limit_clocks, unknot.schedules TO %s',
      given.privilege_type, CASE given.grantee WHEN 0 THEN 'PUBLIC' ELSE given.grantee::regrole::text END);
  END LOOP;
END $$;
