#include "schema/queue_tables.hpp"

namespace unknot::detail {
namespace {

// unknot.enqueue does the checking, since a CHECK would run again at each claim and completion.
// The primary key leaves room for the two entries that those add.
constexpr std::string_view create_jobs = R"(
  CREATE TABLE unknot.jobs (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY WITH (fillfactor = 30),
    run_at        timestamptz NOT NULL,
    created_at    timestamptz NOT NULL,
    started_at    timestamptz,
    finished_at   timestamptz,
    claim         bigint,
    lease_ends_at timestamptz,
    time_limit    interval,
    priority      integer NOT NULL,
    attempts      integer NOT NULL DEFAULT 0,
    max_attempts  integer NOT NULL,
    lost_leases   integer NOT NULL DEFAULT 0,
    queue         text COLLATE "C" NOT NULL,
    state         text COLLATE "C" NOT NULL,
    dedup_key     text COLLATE "C",
    ordering_key  text COLLATE "C",
    worker        text,
    payload       json NOT NULL,
    result        text,
    last_error    text
  ) WITH (autovacuum_vacuum_scale_factor = 0.02))";

// A note that the next job of an ordering key may be due. Workers act on these, so that neither
// enqueueing nor completing has to lock the key.
constexpr std::string_view create_turns = R"(
  CREATE TABLE unknot.job_turns (
    id           bigint GENERATED ALWAYS AS IDENTITY,
    queue        text COLLATE "C" NOT NULL,
    ordering_key text COLLATE "C" NOT NULL,
    PRIMARY KEY (queue, id)
  ))";

constexpr std::string_view create_note_turn = R"(
  CREATE FUNCTION unknot.note_turn() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    INSERT INTO unknot.job_turns (queue, ordering_key) VALUES (NEW.queue, NEW.ordering_key);
    RETURN NULL;
  END $$)";

constexpr std::string_view create_turn_trigger = R"(
  CREATE TRIGGER note_turn AFTER INSERT OR UPDATE OF state ON unknot.jobs FOR EACH ROW
  WHEN (NEW.ordering_key IS NOT NULL AND NEW.state NOT IN ('scheduled', 'waiting', 'running'))
  EXECUTE FUNCTION unknot.note_turn())";

// NOTIFY makes commits queue behind each other, so it is sent only while an idle worker holds the
// queue's advisory lock.
constexpr std::string_view create_enqueue = R"(
  CREATE FUNCTION unknot.enqueue(
    queue text, payload json DEFAULT '{}', priority integer DEFAULT 0,
    run_at timestamptz DEFAULT NULL, dedup_key text DEFAULT NULL, ordering_key text DEFAULT NULL,
    max_attempts integer DEFAULT 20, time_limit interval DEFAULT NULL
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
                               time_limit, state, created_at)
      VALUES (queue, payload, priority, coalesce(run_at, moment), ordering_key, max_attempts,
              time_limit, first_state, moment)
      RETURNING id INTO job;
    ELSE
      INSERT INTO unknot.jobs (queue, payload, priority, run_at, ordering_key, max_attempts,
                               time_limit, state, created_at, dedup_key)
      VALUES (queue, payload, priority, coalesce(run_at, moment), ordering_key, max_attempts,
              time_limit, first_state, moment, dedup_key)
      ON CONFLICT DO NOTHING RETURNING id INTO job;
    END IF;
    IF NOT pg_try_advisory_xact_lock_shared(1970170737, hashtext(queue COLLATE "C"))
       AND current_setting('unknot.notify', true) IS DISTINCT FROM 'off' THEN
      PERFORM pg_notify('unknot_jobs', first_state || ' ' || queue);
    END IF;
    RETURN job;
  END $$)";

}  // namespace

std::vector<std::string_view> queue_tables() {
  return {
      create_jobs,
      R"(CREATE INDEX jobs_waiting ON unknot.jobs (queue, priority, run_at, id)
         WHERE state = 'waiting' AND lost_leases < 2)",
      R"(CREATE INDEX jobs_suspect ON unknot.jobs (queue, priority, run_at)
         WHERE state = 'waiting' AND lost_leases >= 2)",
      "CREATE INDEX jobs_scheduled ON unknot.jobs (queue, run_at) WHERE state = 'scheduled'",
      "CREATE INDEX jobs_running ON unknot.jobs (lease_ends_at) WHERE state = 'running'",
      R"(CREATE INDEX jobs_finished ON unknot.jobs (queue, finished_at)
         WHERE state IN ('completed', 'cancelled'))",
      "CREATE INDEX jobs_dead ON unknot.jobs (queue, finished_at) WHERE state = 'dead'",
      R"(CREATE UNIQUE INDEX jobs_dedup_key ON unknot.jobs (queue, dedup_key)
         WHERE dedup_key IS NOT NULL AND finished_at IS NULL)",
      R"(CREATE INDEX jobs_in_line ON unknot.jobs (queue, ordering_key, (state = 'blocked'), id)
         WHERE ordering_key IS NOT NULL AND finished_at IS NULL)",
      create_turns,
      create_note_turn,
      create_turn_trigger,
      create_enqueue,
  };
}

}  // namespace unknot::detail
