-- Limits and pauses.

CREATE FUNCTION unknot.wake_workers(queue text) RETURNS void LANGUAGE sql AS $$
  SELECT pg_notify('unknot_jobs', 'scheduled ' || queue)
  WHERE current_setting('unknot.notify', true) IS DISTINCT FROM 'off'
$$;

CREATE FUNCTION unknot.begin_limit_change(queue_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF coalesce(octet_length(queue_name), 0) NOT BETWEEN 1 AND 200 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'the name of a queue must have 1 to 200 bytes';
  END IF;
  INSERT INTO unknot.limits (queue, limit_key) VALUES (queue_name, '')
  ON CONFLICT (queue, limit_key) DO UPDATE SET paused = limits.paused;
END $$;

CREATE FUNCTION unknot.end_limit_change(queue_name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM unknot.limits
  WHERE queue = queue_name AND limit_key <> '' AND num_nonnulls(running, per_second) = 0;
  DELETE FROM unknot.limits WHERE queue = queue_name AND NOT EXISTS (
    SELECT FROM unknot.limits
    WHERE queue = queue_name AND (paused OR num_nonnulls(running, per_second) > 0));
  PERFORM unknot.wake_workers(queue_name);
END $$;

CREATE FUNCTION unknot.set_paused(queue text, paused boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  PERFORM unknot.begin_limit_change($1 COLLATE "C");
  UPDATE unknot.limits AS l SET paused = $2 WHERE l.queue = $1 COLLATE "C" AND l.limit_key = '';
  PERFORM unknot.end_limit_change($1 COLLATE "C");
END $$;

CREATE FUNCTION unknot.set_limit(
  queue text, running integer DEFAULT NULL, per_second double precision DEFAULT NULL,
  limit_key text DEFAULT NULL
) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  scope text COLLATE "C" := coalesce(limit_key, '');
  problem text := CASE
    WHEN running NOT BETWEEN 0 AND 1000000 THEN 'running must be from 0 to 1000000'
    WHEN per_second NOT BETWEEN 0.000001 AND 100000 THEN 'per_second must be from 0.000001 to 100000'
    WHEN octet_length(limit_key) NOT BETWEEN 1 AND 1000 THEN 'a limit key must have 1 to 1000 bytes' END;
BEGIN
  IF problem IS NOT NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = problem;
  END IF;
  PERFORM unknot.begin_limit_change($1 COLLATE "C");
  INSERT INTO unknot.limits VALUES ($1, scope) ON CONFLICT DO NOTHING;
  UPDATE unknot.limits AS l SET running = $2, per_second = $3
  WHERE (l.queue, l.limit_key) = ($1 COLLATE "C", scope) AND (l.running, l.per_second) IS DISTINCT FROM ($2, $3);
  IF FOUND THEN
    -- A long wait that an earlier rate began is cut to what the new one asks.
    UPDATE unknot.limit_clocks AS c
    SET free_at = least(free_at, clock_timestamp() + coalesce(interval '1 s' / $3, '0'))
    WHERE c.queue = $1 COLLATE "C" AND (c.limit_key = scope OR scope = '*' AND c.limit_key <> '' AND NOT EXISTS (
      SELECT FROM unknot.limits AS l WHERE (l.queue, l.limit_key) = (c.queue, c.limit_key)));
    UPDATE unknot.jobs SET limit_key = '' WHERE id = ANY (ARRAY(
      SELECT id FROM unknot.jobs AS j
      WHERE j.queue = $1 COLLATE "C" AND j.limit_key IS NULL AND finished_at IS NULL
        AND num_nonnulls($2, $3) > 0 FOR NO KEY UPDATE SKIP LOCKED));
  END IF;
  PERFORM unknot.end_limit_change($1 COLLATE "C");
END $$;

CREATE FUNCTION unknot.rate_allows(queue_name text, key text, moment timestamptz)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RETURN NOT EXISTS (SELECT FROM unknot.limit_clocks
                     WHERE queue = queue_name AND limit_key = key AND free_at > moment);
END $$;

-- Starts are evenly spaced, but a twentieth of a second's worth may come at once, so that a claim
-- can take several. The spacing is widened by as much, and so no second ever has too many.
CREATE FUNCTION unknot.count_start(queue_name text, key text, per_second float8, moment timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  ahead float8 := greatest(floor(per_second / 20) - 1, 0);
  spacing interval := ceil(1e6 / (per_second - ahead)) * interval '1 microsecond';
BEGIN
  INSERT INTO unknot.limit_clocks VALUES (queue_name, key, moment - (ahead - 1) * spacing)
  ON CONFLICT (queue, limit_key)
  DO UPDATE SET free_at = greatest(limit_clocks.free_at + spacing, excluded.free_at);
END $$;

-- Locks the key's next job and counts it against the key's limits. NULL if none may start.
CREATE FUNCTION unknot.admit_for_key(queue_name text, key text, takes_suspect boolean, moment timestamptz)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  its unknot.limits;
  job bigint;
BEGIN
  IF key <> '' THEN
    SELECT * INTO its FROM unknot.limits WHERE queue = queue_name AND limit_key = key;
    IF NOT FOUND THEN
      SELECT * INTO its FROM unknot.limits WHERE queue = queue_name AND limit_key = '*';
    END IF;
  END IF;
  IF its.per_second IS NOT NULL AND NOT unknot.rate_allows(queue_name, key, moment) THEN
    RETURN NULL;
  END IF;
  IF its.running IS NOT NULL THEN
    IF its.running <= (SELECT count(*) FROM unknot.jobs
                       WHERE state = 'running' AND queue = queue_name AND limit_key = key) THEN
      RETURN NULL;
    END IF;
  END IF;
  -- Ordering by a range of keys, and not by one, leaves the planner no index but the keys' own.
  SELECT id INTO job FROM unknot.jobs
  WHERE state = 'waiting' AND queue = queue_name AND limit_key BETWEEN key AND key
    AND (takes_suspect OR lost_leases < 2)
  ORDER BY limit_key, priority, run_at, id LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED;
  IF FOUND AND its.per_second IS NOT NULL THEN
    PERFORM unknot.count_start(queue_name, key, its.per_second, moment);
  END IF;
  RETURN job;
END $$;

-- Gives '' to jobs that have no limit key because they were added or claimed just as the first
-- limit was set. Finding the running ones reads every queue's, so that stops after a while.
CREATE FUNCTION unknot.adopt_unkeyed(queue_name text, new_until timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF new_until IS NOT NULL THEN
    UPDATE unknot.jobs SET limit_key = '' WHERE id = ANY (ARRAY(
      SELECT id FROM unknot.jobs WHERE state = 'running' AND lease_ends_at IS NOT NULL
        AND queue = queue_name AND limit_key IS NULL FOR NO KEY UPDATE SKIP LOCKED));
    UPDATE unknot.limits AS l SET new_until = NULL
    WHERE queue = queue_name AND limit_key = '' AND l.new_until < clock_timestamp();
  END IF;
  UPDATE unknot.jobs SET limit_key = '' WHERE id = ANY (ARRAY(
    SELECT id FROM unknot.jobs WHERE id = ANY (ARRAY(
      SELECT id FROM (
        (SELECT id, limit_key FROM unknot.jobs WHERE state = 'waiting' AND lost_leases < 2
           AND queue = queue_name ORDER BY priority, run_at, id LIMIT 20)
        UNION ALL
        (SELECT id, limit_key FROM unknot.jobs WHERE state = 'waiting' AND lost_leases >= 2
           AND queue = queue_name ORDER BY priority, run_at LIMIT 20)
      ) AS head WHERE limit_key IS NULL)) FOR NO KEY UPDATE SKIP LOCKED));
END $$;

-- All claims on a queue with limits take turns here. Returns NULLs for any other queue.
CREATE FUNCTION unknot.lock_limits(queue_name text) RETURNS unknot.limits LANGUAGE plpgsql AS $$
DECLARE
  whole unknot.limits;
BEGIN
  IF EXISTS (SELECT FROM unknot.limits WHERE queue = queue_name) THEN  -- needs no right to update
    SELECT * INTO whole FROM unknot.limits WHERE queue = queue_name AND limit_key = ''
    FOR NO KEY UPDATE;
  END IF;
  RETURN whole;
END $$;

-- A round visits each key that has a job waiting: those after `last_key`, then those up to it.
-- Each is one step in an index, so a key's backlog costs the others nothing.
CREATE FUNCTION unknot.next_in_round(queue_name text, last_key text, visited text)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  has_wrapped boolean := coalesce(visited <= last_key COLLATE "C", false);
  key text COLLATE "C";
BEGIN
  SELECT limit_key INTO key FROM unknot.jobs
  WHERE state = 'waiting' AND queue = queue_name AND limit_key > coalesce(visited, last_key)
  ORDER BY limit_key LIMIT 1;
  IF key IS NULL AND NOT has_wrapped THEN
    has_wrapped := true;
    SELECT limit_key INTO key FROM unknot.jobs
    WHERE state = 'waiting' AND queue = queue_name AND limit_key >= '' ORDER BY limit_key LIMIT 1;
  END IF;
  RETURN CASE WHEN NOT has_wrapped OR key <= last_key THEN key END;
END $$;

-- Goes once round the keys, from where the last claim stopped, and starts one job for each. A key
-- that started one joins the line for another, so one that is at its limit is asked only once.
CREATE FUNCTION unknot.claim_within_limits(
  whole unknot.limits, wanted integer, takes_suspect boolean, token bigint, worker_name text,
  lease interval
) RETURNS SETOF unknot.jobs LANGUAGE plpgsql AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  key text COLLATE "C";
  is_in_round boolean := true;
  line text[] COLLATE "C" := '{}';
  place integer := 0;
  refusals integer := 0;
  chosen bigint;
  job unknot.jobs;
BEGIN
  PERFORM unknot.adopt_unkeyed(whole.queue, whole.new_until);
  IF whole.running IS NOT NULL THEN
    wanted := least(wanted, whole.running - (SELECT count(*) FROM unknot.jobs
      WHERE state = 'running' AND queue = whole.queue AND limit_key IS NOT NULL));
  END IF;
  WHILE wanted > 0 AND refusals < 10000
        AND (whole.per_second IS NULL OR unknot.rate_allows(whole.queue, '', moment)) LOOP
    IF is_in_round THEN
      key := unknot.next_in_round(whole.queue, whole.last_key, key);
      is_in_round := key IS NOT NULL;
    END IF;
    IF NOT is_in_round THEN
      place := place + 1;
      key := line[place];
      EXIT WHEN key IS NULL;
    END IF;
    chosen := unknot.admit_for_key(whole.queue, key, takes_suspect, moment);
    IF chosen IS NULL THEN
      refusals := refusals + 1;
      CONTINUE;
    END IF;

    UPDATE unknot.jobs SET state = 'running', attempts = attempts + 1, claim = token,
      worker = worker_name, started_at = moment, lease_ends_at = clock_timestamp() + lease
    WHERE id = chosen RETURNING * INTO job;
    RETURN NEXT job;
    IF whole.per_second IS NOT NULL THEN
      PERFORM unknot.count_start(whole.queue, '', whole.per_second, moment);
    END IF;
    line := array_append(line, key);
    takes_suspect := takes_suspect AND job.lost_leases < 2;
    wanted := wanted - 1;
  END LOOP;

  IF job.id IS NOT NULL OR refusals >= 10000 THEN
    UPDATE unknot.limits SET last_key = CASE WHEN refusals >= 10000 THEN key ELSE job.limit_key END
    WHERE queue = whole.queue AND limit_key = '';
    DELETE FROM unknot.limit_clocks WHERE queue = whole.queue AND free_at < moment - interval '1 s';
  END IF;
END $$;
