-- What every worker does besides running jobs, in whatever language it is written. The callers set
-- the planner up so that each statement follows its index.

-- A job that loses its lease may only have shared a worker with one that crashes it. So its first
-- two losses cost no attempt. From then on it is a suspect: a worker holds one of those at a time,
-- and a further loss is its own.
CREATE FUNCTION unknot.reap(queue_name text) RETURNS SETOF unknot.jobs LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY
  UPDATE unknot.jobs
  SET (state, finished_at) = (
        SELECT CASE WHEN is_dead THEN 'dead' ELSE 'waiting' END,
               CASE WHEN is_dead THEN clock_timestamp() END
        FROM (SELECT lost_leases >= 2 AND attempts - 2 >= max_attempts) AS verdict(is_dead)),
      lost_leases = lost_leases + 1, claim = NULL, lease_ends_at = NULL,
      last_error = 'the lease of worker ' || worker || ' ran out'
  WHERE id = ANY (ARRAY(
    SELECT id FROM unknot.jobs
    WHERE state = 'running' AND lease_ends_at < statement_timestamp() AND queue = queue_name
    ORDER BY lease_ends_at LIMIT 5000 FOR NO KEY UPDATE SKIP LOCKED))
  RETURNING *;
END $$;

CREATE FUNCTION unknot.promote_due(queue_name text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  UPDATE unknot.jobs SET state = 'waiting' WHERE id = ANY (ARRAY(
    SELECT id FROM unknot.jobs
    WHERE state = 'scheduled' AND queue = queue_name AND run_at <= statement_timestamp()
    ORDER BY run_at LIMIT 5000 FOR NO KEY UPDATE SKIP LOCKED));
  RETURN FOUND;
END $$;

-- Serves the keys of the jobs in `ended`, or else those in the notes, which are slow to read after
-- a long line was added. Returns how many notes it read, or NULL if another worker is at it.
-- A job that has had its turn sorts before the blocked ones, and so holds them back. Each job is
-- changed through its id alone, or the planner might walk the whole line to find it.
CREATE FUNCTION unknot.give_turns(queue_name text, ended bigint[] DEFAULT NULL)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
  keys text[];
  notes integer := 0;
  heads bigint[];
BEGIN
  IF NOT pg_try_advisory_xact_lock(1970170740, hashtext(queue_name COLLATE "C")) THEN
    RETURN NULL;
  END IF;
  IF ended IS NOT NULL THEN
    SELECT array_agg(DISTINCT ordering_key) INTO keys FROM unknot.jobs WHERE id = ANY (ended);
  ELSE
    WITH noted AS (
      DELETE FROM unknot.job_turns WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM unknot.job_turns WHERE queue = queue_name ORDER BY id LIMIT 5000))
      RETURNING ordering_key)
    SELECT array_agg(DISTINCT ordering_key), count(*) INTO keys, notes FROM noted;
  END IF;
  IF keys IS NOT NULL THEN
    heads := ARRAY(
      SELECT head.id FROM unnest(keys) AS key, LATERAL (
        SELECT id, state FROM unknot.jobs
        WHERE queue = queue_name AND ordering_key = key COLLATE "C" AND finished_at IS NULL
        ORDER BY state = 'blocked', id LIMIT 1) AS head
      WHERE head.state = 'blocked');
    UPDATE unknot.jobs
    SET state = CASE WHEN run_at > clock_timestamp() THEN 'scheduled' ELSE 'waiting' END
    WHERE id = ANY (heads) AND state || '' = 'blocked';
  END IF;
  RETURN notes;
END $$;

-- Returns how many it deleted: at most 5,000 of each kind.
CREATE FUNCTION unknot.prune_jobs(
  queue text, keep_finished interval DEFAULT '7 days', keep_dead interval DEFAULT '30 days'
) RETURNS bigint LANGUAGE sql SET enable_seqscan = off SET jit = off AS $$
  WITH gone AS (
    DELETE FROM unknot.jobs WHERE id = ANY (
      ARRAY(SELECT id FROM unknot.jobs AS j WHERE state IN ('completed', 'cancelled')
              AND j.queue = $1 COLLATE "C" AND finished_at < statement_timestamp() - keep_finished
            ORDER BY finished_at LIMIT 5000 FOR UPDATE SKIP LOCKED)
      || ARRAY(SELECT id FROM unknot.jobs AS j WHERE state = 'dead'
                 AND j.queue = $1 COLLATE "C" AND finished_at < statement_timestamp() - keep_dead
               ORDER BY finished_at LIMIT 5000 FOR UPDATE SKIP LOCKED))
    RETURNING 1)
  SELECT count(*) FROM gone
$$;
