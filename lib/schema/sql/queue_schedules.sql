-- Periodic jobs. A tick is enqueued, and its schedule moved on, in one transaction that holds the
-- schedule's row. So it happens once, however many workers try.

-- The values that one field of a cron expression allows. `names` stand for `lowest` and upwards.
CREATE FUNCTION unknot.cron_field(field text, lowest integer, highest integer, names text[])
RETURNS integer[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
  item text;
  parts text[];
  bounds integer[];
  allowed integer[];
BEGIN
  FOREACH item IN ARRAY string_to_array(field, ',') LOOP
    parts := regexp_match(item, '^(?:[*]|([0-9]{1,2}|[a-z]{3})(?:-([0-9]{1,2}|[a-z]{3}))?)(?:/([0-9]{1,2}))?$');
    bounds := ARRAY(SELECT CASE WHEN part ~ '^[0-9]' THEN part::integer
                                WHEN part IS NOT NULL
                                THEN coalesce(array_position(names, part) - 1 + lowest, -1) END
                    FROM unnest(parts) AS part);
    IF bounds[2] IS NULL THEN
      bounds[2] := CASE WHEN bounds[1] IS NULL OR bounds[3] IS NOT NULL THEN highest ELSE bounds[1] END;
    ELSIF parts[2] = 'sun' AND bounds[1] > 0 THEN
      bounds[2] := 7;
    END IF;
    bounds[1] := coalesce(bounds[1], lowest);
    IF parts IS NULL OR bounds[1] NOT BETWEEN lowest AND bounds[2] OR bounds[2] > highest
       OR bounds[3] NOT BETWEEN 1 AND highest THEN
      RAISE invalid_parameter_value USING
        MESSAGE = format('"%s" in the cron expression is no value or range from %s to %s',
                         item, lowest, highest),
        HINT = 'The fields are minute, hour, day of month, month and day of week.';
    END IF;
    allowed := allowed || ARRAY(SELECT generate_series(bounds[1], bounds[2], coalesce(bounds[3], 1)));
  END LOOP;
  RETURN ARRAY(SELECT DISTINCT unnest(allowed));
END $$;

-- In the session's time zone. When the clocks change, a schedule for every hour follows real time.
-- In any other, a repeated time counts at its first passing, and a skipped one comes as if the
-- clocks had not changed yet. Two ticks that then fall together are one.
CREATE FUNCTION unknot.cron_ticks(cron text, since timestamptz, most integer)
RETURNS SETOF timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
  fields text[] := regexp_split_to_array(CASE lower(btrim(cron))
    WHEN '@hourly' THEN '0 * * * *' WHEN '@daily' THEN '0 0 * * *' WHEN '@weekly' THEN '0 0 * * 0'
    WHEN '@monthly' THEN '0 0 1 * *' WHEN '@yearly' THEN '0 0 1 1 *'
    ELSE lower(btrim(cron COLLATE "C", E' \t\r\n')) END, '\s+');
  minutes integer[];
  hours integer[];
  days integer[];
  months integer[];
  weekdays integer[];
BEGIN
  IF cardinality(fields) <> 5 OR length(cron) > 1000 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('the cron expression "%s" does not have five fields', left(cron, 60)),
      HINT = 'They are minute, hour, day of month, month and day of week, as in "30 9 * * mon-fri".';
  END IF;
  minutes := unknot.cron_field(fields[1], 0, 59, NULL);
  hours := unknot.cron_field(fields[2], 0, 23, NULL);
  days := unknot.cron_field(fields[3], 1, 31, NULL);
  months := unknot.cron_field(fields[4], 1, 12, '{jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec}');
  weekdays := unknot.cron_field(fields[5], 0, 7, '{sun,mon,tue,wed,thu,fri,sat}');

  RETURN QUERY
  SELECT DISTINCT instant FROM (
    -- Up to 40 years can pass until 29 February falls on a given weekday again.
    SELECT day FROM (SELECT since::date + generate_series(-1, 15000)) AS calendar(day), LATERAL (
      SELECT date_part('day', day) = ANY (days),
             ARRAY[date_part('dow', day), date_part('isodow', day)]::integer[] && weekdays
    ) AS matches(by_number, by_weekday)
    WHERE date_part('month', day) = ANY (months)
      AND CASE WHEN fields[3] LIKE '*%' OR fields[5] LIKE '*%' THEN by_number AND by_weekday
               ELSE by_number OR by_weekday END
    LIMIT most / (cardinality(hours) * cardinality(minutes)) + 4
  ) AS chosen, unnest(hours) AS hour, unnest(minutes) AS minute,
  LATERAL (SELECT day + make_time(hour, minute, 0)) AS clock(wall),
  -- The cast gives a repeated time's last passing. The day before's offset gives its first.
  LATERAL (SELECT (wall - interval '1 day')::timestamptz + interval '24 hours',
                  wall::timestamptz) AS readings(early, late),
  LATERAL (SELECT CASE WHEN early::timestamp = wall THEN early END,
                  CASE WHEN late::timestamp = wall THEN late END) AS passings(first, last),
  unnest(CASE WHEN cardinality(hours) = 24 THEN ARRAY[first, last]
              ELSE ARRAY[coalesce(first, late)] END) AS instant
  WHERE instant > since ORDER BY instant LIMIT most;
END $$;

-- The first `most` ticks after `since`.
CREATE FUNCTION unknot.ticks(plan unknot.schedules, since timestamptz, most integer)
RETURNS timestamptz[] LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
  number bigint;
BEGIN
  -- AT TIME ZONE would take a name such as CET for an abbreviation, which has no summer time.
  PERFORM set_config('timezone', plan.time_zone, true);
  since := greatest(since, plan.starts_at - interval '1 microsecond');
  IF plan.cron IS NOT NULL THEN
    RETURN ARRAY(SELECT unknot.cron_ticks(plan.cron, since, most));
  END IF;
  -- Days and months vary in length, so this is only close.
  number := date_part('epoch', since - plan.starts_at) / date_part('epoch', plan.every);
  WHILE plan.starts_at + number * plan.every > since LOOP
    number := number - 1;
  END LOOP;
  WHILE plan.starts_at + number * plan.every <= since LOOP
    number := number + 1;
  END LOOP;
  RETURN ARRAY(SELECT plan.starts_at + generate_series(number, number + most - 1) * plan.every);
END $$;

CREATE FUNCTION unknot.enqueue_tick(plan unknot.schedules, due_at timestamptz)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  job bigint := unknot.enqueue(plan.queue, plan.payload, plan.priority, due_at, plan.dedup_key,
    plan.ordering_key, plan.max_attempts, plan.time_limit, plan.limit_key);
BEGIN
  UPDATE unknot.jobs SET tick = due_at WHERE id = job;
END $$;

-- Enqueues up to 1,000 of the ticks that are due, and returns the one after them. Without catch_up,
-- only the latest is enqueued, and only within a minute.
CREATE FUNCTION unknot.enqueue_ticks_of(plan unknot.schedules, moment timestamptz)
RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
  since timestamptz := greatest(plan.next_at - interval '1 microsecond',
                                CASE WHEN NOT plan.catch_up THEN moment - interval '1 minute' END);
  coming timestamptz[] := unknot.ticks(plan, since, least(1001, 2 + ceil(
    date_part('epoch', moment - since) / date_part('epoch', coalesce(plan.every, '1 minute'))))::integer);
  due integer := least(width_bucket(moment, coming), cardinality(coming) - 1);
BEGIN
  FOR n IN CASE WHEN plan.catch_up THEN 1 ELSE greatest(due, 1) END..due LOOP
    PERFORM unknot.enqueue_tick(plan, coming[n]);
  END LOOP;
  RETURN coming[due + 1];
END $$;

-- Returns the next tick. Setting the same times again, as each start-up will, moves nothing.
CREATE FUNCTION unknot.set_schedule(
  queue text, name text, cron text DEFAULT NULL, every interval DEFAULT NULL,
  time_zone text DEFAULT 'UTC', starts_at timestamptz DEFAULT NULL, catch_up boolean DEFAULT false,
  payload json DEFAULT '{}', priority integer DEFAULT 0, dedup_key text DEFAULT NULL,
  ordering_key text DEFAULT NULL, max_attempts integer DEFAULT 20, time_limit interval DEFAULT NULL,
  limit_key text DEFAULT NULL
) RETURNS timestamptz LANGUAGE plpgsql AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  plan unknot.schedules := ROW(queue, name, cron, every,
    (SELECT min(zone.name) FROM pg_timezone_names AS zone WHERE lower(zone.name) = lower(time_zone COLLATE "C")),
    coalesce(starts_at, moment), NULL::timestamptz, catch_up, payload, priority, dedup_key,
    ordering_key, max_attempts, time_limit, limit_key);
  problem text := CASE
    WHEN coalesce(octet_length(name), 0) NOT BETWEEN 1 AND 200
      THEN 'the name of a schedule must have 1 to 200 bytes'
    WHEN num_nonnulls(cron, every) <> 1 THEN 'a schedule needs either cron or every'
    WHEN every NOT BETWEEN '100 ms' AND '100 years' OR date_trunc('day', every) NOT BETWEEN '0' AND every
      OR date_trunc('month', every) NOT BETWEEN '0' AND every
      THEN 'every must be between 100 ms and 100 years'
    WHEN starts_at NOT BETWEEN '1970-01-01' AND '9000-01-01'
      THEN 'starts_at must be between the years 1970 and 9000'
    WHEN plan.time_zone IS NULL
      THEN format('there is no time zone "%s"; use a name such as Europe/Berlin', time_zone) END;
  was unknot.schedules;
BEGIN
  IF problem IS NOT NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = problem;
  END IF;
  plan.next_at := (unknot.ticks(plan, moment, 1))[1];
  IF plan.next_at IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = format('no day matches "%s"', cron);
  END IF;
  BEGIN  -- a job that enqueue refuses is refused now, and not at every tick
    PERFORM unknot.enqueue_tick(plan, moment);
    RAISE SQLSTATE 'UK000';
  EXCEPTION WHEN SQLSTATE 'UK000' THEN
    NULL;
  END;

  INSERT INTO unknot.schedules SELECT plan.* ON CONFLICT DO NOTHING;
  IF NOT FOUND THEN
    SELECT * INTO was FROM unknot.schedules AS s WHERE (s.queue, s.name) = ($1 COLLATE "C", $2 COLLATE "C") FOR UPDATE;
    IF (was.cron, was.every::text, was.time_zone, was.starts_at) IS NOT DISTINCT FROM
       (cron COLLATE "C", every::text, plan.time_zone, coalesce(starts_at, was.starts_at)) THEN
      plan.starts_at := was.starts_at;
      plan.next_at := was.next_at;
    ELSE
      WHILE was.catch_up AND plan.catch_up AND was.next_at <= moment LOOP  -- what the old times owe
        was.next_at := unknot.enqueue_ticks_of(was, moment);
      END LOOP;
    END IF;
    UPDATE unknot.schedules AS s
    SET (queue, name, cron, every, time_zone, starts_at, next_at, catch_up, payload, priority,
         dedup_key, ordering_key, max_attempts, time_limit, limit_key) = ROW(plan.*)
    WHERE (s.queue, s.name) = ($1 COLLATE "C", $2 COLLATE "C");
  END IF;
  PERFORM unknot.wake_workers(queue);
  RETURN plan.next_at;
END $$;

CREATE FUNCTION unknot.remove_schedule(queue text, name text) RETURNS boolean LANGUAGE sql AS $$
  WITH gone AS (DELETE FROM unknot.schedules AS s WHERE (s.queue, s.name) = ($1 COLLATE "C", $2 COLLATE "C") RETURNING 1)
  SELECT count(*) > 0 FROM gone
$$;

-- A tick whose dedup key is in an open transaction is left for later, and stops no worker.
CREATE FUNCTION unknot.enqueue_due_ticks(queue_name text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  moment timestamptz := clock_timestamp();
  plan unknot.schedules;
  did_work boolean := false;
  usual_timeout text := current_setting('lock_timeout');
BEGIN
  IF NOT EXISTS (SELECT FROM unknot.schedules WHERE queue = queue_name AND next_at <= moment) THEN
    RETURN false;
  END IF;
  FOR plan IN SELECT * FROM unknot.schedules WHERE queue = queue_name AND next_at <= moment
              ORDER BY next_at LIMIT 50 FOR NO KEY UPDATE SKIP LOCKED LOOP
    BEGIN
      PERFORM set_config('lock_timeout', '10 ms', true);
      plan.next_at := unknot.enqueue_ticks_of(plan, moment);
      PERFORM set_config('lock_timeout', usual_timeout, true);
      UPDATE unknot.schedules SET next_at = plan.next_at WHERE queue = queue_name AND name = plan.name;
      did_work := true;
    EXCEPTION WHEN lock_not_available THEN
      NULL;
    END;
  END LOOP;
  RETURN did_work;
END $$;
