-- enqueue has three signatures, and a call with untyped arguments must still mean the one that
-- takes json. Among equals the server prefers text to a domain over it, so this domain marks the
-- signatures that are to lose.
CREATE DOMAIN unknot.any_text AS text;

-- In a queue with limits, a job with no limit key gets '', by which its turn can be found.
-- NOTIFY makes commits queue behind each other, so it is sent only while an idle worker holds the
-- queue's advisory lock.
CREATE FUNCTION unknot.enqueue(
  queue unknot.any_text, payload json DEFAULT '{}', priority integer DEFAULT 0,
  run_at timestamptz DEFAULT NULL, dedup_key text DEFAULT NULL, ordering_key text DEFAULT NULL,
  max_attempts integer DEFAULT 20, time_limit interval DEFAULT NULL, limit_key text DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  first_state text := CASE WHEN ordering_key IS NOT NULL THEN 'blocked'
                           WHEN run_at > moment THEN 'scheduled' ELSE 'waiting' END;
  problem text := CASE
    WHEN coalesce(octet_length(queue), 0) NOT BETWEEN 1 AND 200
      THEN 'the name of a queue must have 1 to 200 bytes'
    WHEN coalesce(octet_length(payload::text), 0) NOT BETWEEN 1 AND 1048576
      THEN 'a payload must be JSON of at most 1 MiB'
    WHEN octet_length(dedup_key) NOT BETWEEN 1 AND 1000 OR octet_length(ordering_key) NOT BETWEEN 1 AND 1000
      OR octet_length(limit_key) NOT BETWEEN 1 AND 1000
      THEN 'a job''s key must have 1 to 1000 bytes'
    WHEN max_attempts < 1 THEN 'max_attempts must be at least 1'
    WHEN NOT isfinite(run_at) OR run_at NOT BETWEEN '1970-01-01' AND '9999-01-01'
      THEN 'run_at must be between the years 1970 and 9999'
    WHEN time_limit NOT BETWEEN '1 ms' AND '24 days'
      THEN 'time_limit must be between 1 ms and 24 days' END;
  job bigint;
BEGIN
  IF problem IS NOT NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = problem;
  END IF;
  IF getdatabaseencoding() <> 'UTF8' THEN
    PERFORM convert_to(payload::text, 'UTF8');  -- or else no worker could read it
  END IF;
  IF dedup_key IS NULL THEN
    INSERT INTO unknot.jobs (queue, payload, priority, run_at, ordering_key, max_attempts,
                             time_limit, state, created_at, limit_key)
    VALUES (queue, payload, priority, coalesce(run_at, moment), ordering_key, max_attempts,
            time_limit, first_state, moment,
            coalesce(limit_key, (SELECT '' FROM unknot.limits AS l WHERE l.queue = $1 COLLATE "C" LIMIT 1)))
    RETURNING id INTO job;
  ELSE
    INSERT INTO unknot.jobs (queue, payload, priority, run_at, ordering_key, max_attempts,
                             time_limit, state, created_at, dedup_key, limit_key)
    VALUES (queue, payload, priority, coalesce(run_at, moment), ordering_key, max_attempts,
            time_limit, first_state, moment, dedup_key,
            coalesce(limit_key, (SELECT '' FROM unknot.limits AS l WHERE l.queue = $1 COLLATE "C" LIMIT 1)))
    ON CONFLICT DO NOTHING RETURNING id INTO job;
  END IF;
  IF NOT pg_try_advisory_xact_lock_shared(1970170737, hashtext(queue COLLATE "C"))
     AND current_setting('unknot.notify', true) IS DISTINCT FROM 'off' THEN
    PERFORM pg_notify('unknot_jobs', first_state || ' ' || queue);
  END IF;
  RETURN job;
END $$;

CREATE OR REPLACE FUNCTION unknot.enqueue(
  queue text, payload json DEFAULT '{}', priority integer DEFAULT 0,
  run_at timestamptz DEFAULT NULL, dedup_key text DEFAULT NULL, ordering_key text DEFAULT NULL,
  max_attempts integer DEFAULT 20, time_limit interval DEFAULT NULL
) RETURNS bigint LANGUAGE sql AS $$
  SELECT unknot.enqueue($1, $2, $3, $4, $5, $6, $7, $8, NULL::text)
$$;

CREATE FUNCTION unknot.enqueue(
  queue unknot.any_text, payload jsonb, priority integer DEFAULT 0,
  run_at timestamptz DEFAULT NULL, dedup_key text DEFAULT NULL, ordering_key text DEFAULT NULL,
  max_attempts integer DEFAULT 20, time_limit interval DEFAULT NULL,
  limit_key unknot.any_text DEFAULT NULL
) RETURNS bigint LANGUAGE sql AS $$
  SELECT unknot.enqueue($1, $2::json, $3, $4, $5, $6, $7, $8, $9::text)
$$;
