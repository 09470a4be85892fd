// A worker's own statements. What workers in every language share is in schema/sql.
#pragma once

#include <string_view>

namespace unknot::detail::queue_sql {

// A queue's size swings too fast for statistics, and every statement here has one right plan.
inline constexpr std::string_view settings = R"(
  SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
         set_config('enable_sort', 'off', true), set_config('enable_hashjoin', 'off', true),
         set_config('enable_mergejoin', 'off', true), set_config('jit', 'off', true),
         set_config('plan_cache_mode', 'force_generic_plan', true),
         CASE WHEN NOT $1 THEN set_config('synchronous_commit', 'off', true) END)";

/// Only small payloads come back, so that the whole answer fits a socket's buffer.
inline constexpr std::string_view claimed_columns = R"(
  id, attempts, priority, (date_part('epoch', run_at) * 1e6)::bigint,
  (date_part('epoch', created_at) * 1e6)::bigint, (date_part('epoch', time_limit) * 1e3)::bigint,
  lost_leases >= 2, ordering_key IS NOT NULL, octet_length(payload::text),
  CASE WHEN octet_length(payload::text) <= 128 THEN payload::text ELSE '' END, tick)";

/// Claims nothing in a queue that has a limit or is paused.
inline constexpr std::string_view claim_chosen = R"(
  UPDATE unknot.jobs
  SET state = 'running', attempts = attempts + 1, claim = $2, worker = $3, started_at = (SELECT clock_timestamp()),
      lease_ends_at = (SELECT clock_timestamp() + $4::bigint * interval '1 ms')
  WHERE NOT EXISTS (SELECT FROM unknot.limits WHERE queue = $1) AND ctid = ANY (ARRAY({}))
  RETURNING {}, ctid)";

inline constexpr std::string_view claim_within_limits =
    "SELECT {}, '' FROM unknot.claim_jobs($1, $2, $3, $4, $5, $6)";

inline constexpr std::string_view next_free = R"(
  SELECT ceil(date_part('epoch', min(free_at) - clock_timestamp()) * 1e3)::bigint
  FROM unknot.limit_clocks WHERE queue = $1 AND free_at > transaction_timestamp())";

inline constexpr std::string_view choose_next = R"(
  SELECT next.ctid
  FROM unnest($6::int[], $7::timestamptz[], $8::bigint[], $9::int[]) AS range(priority, run_at, id, last_priority),
  LATERAL (SELECT ctid FROM unknot.jobs
           WHERE state = 'waiting' AND lost_leases < 2 AND queue = $1
             AND (priority, run_at, id) > (range.priority, range.run_at, range.id)
             AND priority BETWEEN range.priority AND range.last_priority
           ORDER BY priority, run_at, id LIMIT $5 FOR NO KEY UPDATE SKIP LOCKED) AS next
  LIMIT $5)";

inline constexpr std::string_view choose_suspect = R"(
  SELECT ctid FROM unknot.jobs WHERE state = 'waiting' AND lost_leases >= 2 AND queue = $1
  ORDER BY priority, run_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)";

inline constexpr std::string_view payloads =
    "SELECT id, payload::text FROM unknot.jobs WHERE id = ANY ($1)";

// A row that is locked is being completed by its handler, and cannot be reaped meanwhile. A lease
// that is already longer is left alone, which is what pauses a job's heartbeats.
inline constexpr std::string_view renew = R"(
  UPDATE unknot.jobs SET lease_ends_at = clock_timestamp() + $3::bigint * interval '1 ms'
  WHERE id = ANY (ARRAY(
    SELECT id FROM unknot.jobs WHERE id = ANY ($1) AND claim = ANY ($2) AND finished_at IS NULL
      AND lease_ends_at < clock_timestamp() + $3::bigint * interval '1 ms'
    FOR NO KEY UPDATE SKIP LOCKED)))";

inline constexpr std::string_view lost = R"(
  SELECT held.place - 1 FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY AS held(id, claim, place)
  WHERE NOT EXISTS (SELECT FROM unknot.jobs WHERE id = held.id AND claim = held.claim))";

// Goes by address, and misses a row that has moved since its claim. The ids are compared by
// subtraction so that the planner does not prefer their index.
inline constexpr std::string_view complete_in_place = R"(
  UPDATE unknot.jobs
  SET state = 'completed', finished_at = statement_timestamp(), lease_ends_at = NULL, result = nullif(done.result, '')
  FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[]::tid[]) AS done(id, claim, result, address)
  WHERE jobs.ctid = done.address AND jobs.id - done.id = 0 AND jobs.claim = done.claim AND finished_at IS NULL)";

inline constexpr std::string_view complete = R"(
  UPDATE unknot.jobs
  SET state = 'completed', finished_at = statement_timestamp(), lease_ends_at = NULL, result = nullif(done.result, '')
  FROM unnest($1::bigint[], $2::bigint[], $3::text[]) AS done(id, claim, result)
  WHERE jobs.id = done.id AND jobs.claim = done.claim AND finished_at IS NULL)";

inline constexpr std::string_view fail = R"(
  UPDATE unknot.jobs
  SET (state, finished_at, run_at) = (
        SELECT CASE WHEN is_dead THEN 'dead' ELSE 'scheduled' END,
               CASE WHEN is_dead THEN clock_timestamp() END,
               CASE WHEN is_dead THEN run_at ELSE clock_timestamp() + pause * interval '1 microsecond' END
        FROM (SELECT pause IS NULL OR attempts - least(lost_leases, 2) >= max_attempts) AS verdict(is_dead)),
      claim = NULL, lease_ends_at = NULL, last_error = error, result = nullif(failed.result, '')
  FROM unnest($1::bigint[], $2::bigint[], $3::text[], $4::text[], $5::bigint[]) AS failed(id, claim, result, error, pause)
  WHERE jobs.id = failed.id AND jobs.claim = failed.claim AND finished_at IS NULL
  RETURNING jobs.id, attempts, CASE state WHEN 'dead' THEN last_error END)";

inline constexpr std::string_view snooze = R"(
  UPDATE unknot.jobs
  SET state = 'scheduled', run_at = clock_timestamp() + snoozed.delay, attempts = attempts - 1,
      claim = NULL, lease_ends_at = NULL
  FROM unnest($1::bigint[], $2::bigint[], $3::interval[]) AS snoozed(id, claim, delay)
  WHERE jobs.id = snoozed.id AND jobs.claim = snoozed.claim AND finished_at IS NULL)";

inline constexpr std::string_view give_back = R"(
  UPDATE unknot.jobs
  SET state = 'waiting', attempts = attempts - 1, claim = NULL, lease_ends_at = NULL, worker = NULL, started_at = NULL
  FROM unnest($1::bigint[], $2::bigint[]) AS unused(id, claim)
  WHERE jobs.id = unused.id AND jobs.claim = unused.claim AND finished_at IS NULL)";

inline constexpr std::string_view reap =
    "SELECT id, attempts, CASE state WHEN 'dead' THEN last_error END FROM unknot.reap($1)";

inline constexpr std::string_view give_turns = "SELECT unknot.give_turns($1)";
inline constexpr std::string_view pass_turns_on = "SELECT unknot.give_turns($1, $2) IS NOT NULL";
inline constexpr std::string_view promote_due = "SELECT unknot.promote_due($1)";
inline constexpr std::string_view enqueue_due_ticks = "SELECT unknot.enqueue_due_ticks($1)";

inline constexpr std::string_view outlook = R"(
  SELECT ceil(date_part('epoch', least(job, tick) - clock_timestamp()) * 1e3)::bigint,
         coalesce(tick <= clock_timestamp(), false), EXISTS (SELECT FROM unknot.limits WHERE queue = $1)
  FROM (SELECT min(run_at) AS job FROM unknot.jobs WHERE state = 'scheduled' AND queue = $1) AS jobs,
       (SELECT min(next_at) AS tick FROM unknot.schedules WHERE queue = $1) AS ticks)";

inline constexpr std::string_view prune =
    "SELECT unknot.prune_jobs($1, $2::bigint * interval '1 hour', $3::bigint * interval '1 hour')";

inline constexpr std::string_view is_empty = R"(
  SELECT NOT (EXISTS (SELECT FROM unknot.jobs WHERE state = 'waiting' AND lost_leases < 2 AND queue = $1)
           OR EXISTS (SELECT FROM unknot.jobs WHERE state = 'waiting' AND lost_leases >= 2 AND queue = $1)
           OR EXISTS (SELECT FROM unknot.jobs WHERE state = 'running' AND lease_ends_at IS NOT NULL AND queue = $1)
           OR EXISTS (SELECT FROM unknot.jobs WHERE state = 'scheduled' AND queue = $1
                        AND run_at < statement_timestamp() + interval '5 s')
           OR EXISTS (SELECT FROM unknot.job_turns WHERE queue = $1)))";

}  // namespace unknot::detail::queue_sql
