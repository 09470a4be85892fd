-- Workers in any language. A C++ worker has faster statements of its own for a queue with no limit.

CREATE FUNCTION unknot.claim_jobs(
  queue_name text, wanted integer, takes_suspect boolean, token bigint, worker_name text,
  lease interval
) RETURNS SETOF unknot.jobs LANGUAGE plpgsql AS $$
DECLARE
  whole unknot.limits := unknot.lock_limits(queue_name);
  chosen bigint[] := '{}';
BEGIN
  IF whole.queue IS NOT NULL THEN
    IF NOT whole.paused THEN
      RETURN QUERY SELECT * FROM unknot.claim_within_limits(whole, wanted, takes_suspect, token,
                                                            worker_name, lease);
    END IF;
    RETURN;
  END IF;

  IF takes_suspect THEN
    chosen := ARRAY(
      SELECT id FROM unknot.jobs WHERE state = 'waiting' AND lost_leases >= 2 AND queue = queue_name
      ORDER BY priority, run_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED);
  END IF;
  chosen := chosen || ARRAY(
    SELECT id FROM unknot.jobs WHERE state = 'waiting' AND lost_leases < 2 AND queue = queue_name
    ORDER BY priority, run_at, id LIMIT wanted - cardinality(chosen) FOR NO KEY UPDATE SKIP LOCKED);
  RETURN QUERY
  UPDATE unknot.jobs SET state = 'running', attempts = attempts + 1, claim = token,
    worker = worker_name, started_at = clock_timestamp(), lease_ends_at = clock_timestamp() + lease
  WHERE id = ANY (chosen) RETURNING *;
END $$;

CREATE FUNCTION unknot.checked_time(name text, given interval, least_time interval, most_time interval)
RETURNS interval LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  IF (given BETWEEN least_time AND most_time) IS NOT TRUE THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('%s must be between %s and %s', name, least_time, most_time);
  END IF;
  RETURN given;
END $$;

CREATE FUNCTION unknot.claim(
  queue text, max_jobs integer DEFAULT 1, lease interval DEFAULT '30 s', worker text DEFAULT NULL
) RETURNS TABLE (
  id bigint, claim bigint, payload json, attempt integer, key text, tick timestamptz,
  time_limit interval
) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET enable_hashjoin = off SET enable_mergejoin = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  queue_name text COLLATE "C" := queue;
  -- Small enough for a language whose only number is a double.
  token bigint := abs(hashtextextended(gen_random_uuid()::text, 0) >> 12);
BEGIN
  IF queue IS NULL OR (max_jobs BETWEEN 1 AND 10000) IS NOT TRUE THEN
    RAISE invalid_parameter_value USING MESSAGE = 'give a queue, and max_jobs from 1 to 10000';
  END IF;
  -- In an older snapshot, a turn could go to a second job while the first still runs.
  IF current_setting('transaction_isolation') NOT LIKE 'read%' THEN
    RAISE feature_not_supported USING MESSAGE = 'jobs can be claimed only at READ COMMITTED',
      HINT = 'Claim in a transaction of its own. The job may then be completed at any level.';
  END IF;
  PERFORM unknot.checked_time('lease', lease, '200 ms', '24 days');
  PERFORM unknot.lock_limits(queue_name);  -- first, so that it holds nothing while it waits
  PERFORM unknot.reap(queue_name);
  PERFORM unknot.enqueue_due_ticks(queue_name);
  FOR sweep IN 1..200 LOOP
    EXIT WHEN (unknot.give_turns(queue_name) >= 5000) IS NOT TRUE;
  END LOOP;
  PERFORM unknot.promote_due(queue_name);
  RETURN QUERY
  SELECT j.id, j.claim, j.payload, j.attempts,
         format('job-%s-%s', j.id, (date_part('epoch', j.created_at) * 1e6)::bigint), j.tick,
         j.time_limit
  FROM unknot.claim_jobs(queue_name, max_jobs, true, token,
                         coalesce(worker COLLATE "C", 'sql:' || pg_backend_pid()), lease) AS j
  ORDER BY j.priority, j.run_at, j.id;
END $$;

-- By default the pause is that of a C++ worker: 1 s, doubling up to an hour, less up to half.
CREATE FUNCTION unknot.fail_job(
  id bigint, claim bigint, error text DEFAULT '', permanent boolean DEFAULT false,
  retry_in interval DEFAULT NULL
) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
  PERFORM unknot.checked_time('retry_in', coalesce(retry_in, '0'), '0', '1000 days');
  UPDATE unknot.jobs AS j
  SET (state, finished_at, run_at) = (
        SELECT CASE WHEN is_dead THEN 'dead' ELSE 'scheduled' END,
               CASE WHEN is_dead THEN clock_timestamp() END,
               CASE WHEN is_dead THEN run_at ELSE clock_timestamp() + coalesce(retry_in,
                 least(2 ^ least(attempts - 1, 12), 3600) * (1 - random() / 2) * interval '1 s') END
        FROM (SELECT permanent OR attempts - least(lost_leases, 2) >= max_attempts) AS verdict(is_dead)),
      claim = NULL, lease_ends_at = NULL, last_error = left(coalesce(error, ''), 65536)
  WHERE j.id = $1 AND j.claim = $2 AND finished_at IS NULL;
  RETURN FOUND;
END $$;

-- Locks the job. One that is past its time limit fails here, as it would in a C++ worker.
CREATE FUNCTION unknot.still_holds(job bigint, token bigint)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
  is_late boolean;
BEGIN
  SELECT clock_timestamp() > started_at + time_limit INTO is_late FROM unknot.jobs
  WHERE id = job AND claim = token AND finished_at IS NULL FOR NO KEY UPDATE;
  IF is_late THEN
    RETURN NOT unknot.fail_job(job, token, 'it ran past its time limit');
  END IF;
  RETURN FOUND;
END $$;

CREATE FUNCTION unknot.complete(id bigint, claim bigint, result text DEFAULT NULL)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
  IF NOT unknot.still_holds(id, claim) THEN
    RETURN false;
  END IF;
  UPDATE unknot.jobs AS j SET state = 'completed', finished_at = clock_timestamp(),
    lease_ends_at = NULL, result = left($3, 65536) WHERE j.id = $1;
  RETURN true;
END $$;

CREATE FUNCTION unknot.snooze(id bigint, claim bigint, delay interval)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
  PERFORM unknot.checked_time('delay', delay, '0', '1000 days');
  IF NOT unknot.still_holds(id, claim) THEN
    RETURN false;
  END IF;
  UPDATE unknot.jobs AS j SET state = 'scheduled', run_at = clock_timestamp() + delay,
    attempts = attempts - 1, claim = NULL, lease_ends_at = NULL WHERE j.id = $1;
  RETURN true;
END $$;

CREATE FUNCTION unknot.renew(id bigint, claim bigint, lease interval DEFAULT '30 s')
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
  queue_name text COLLATE "C";
BEGIN
  PERFORM unknot.checked_time('lease', lease, '200 ms', '24 days');
  IF NOT unknot.still_holds(id, claim) THEN
    RETURN false;
  END IF;
  UPDATE unknot.jobs AS j SET lease_ends_at = clock_timestamp() + lease WHERE j.id = $1
  RETURNING j.queue INTO queue_name;
  -- A worker that is busy with a long job does not claim, and would miss the ticks meanwhile.
  IF current_setting('transaction_isolation') LIKE 'read%' THEN
    PERFORM unknot.enqueue_due_ticks(queue_name);
  END IF;
  RETURN true;
END $$;
