// A payload is only ever read as text: as jsonb, one that holds \u0000 would raise an error.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <unknot/jobs.hpp>
#include <unknot/transact.hpp>

#include "schema/call.hpp"
#include "values/bounds.hpp"

namespace unknot {
namespace {

using std::chrono::milliseconds;

constexpr std::array<std::string_view, 7> job_state_names{
    "blocked", "scheduled", "waiting", "running", "completed", "dead", "cancelled"};

constexpr std::string_view select_jobs_sql = R"(
  SELECT id, queue, state, payload::text, priority, attempts, max_attempts, created_at, run_at,
         finished_at, dedup_key, ordering_key, nullif(limit_key, ''), result, last_error
  FROM unknot.jobs WHERE {})";

constexpr std::string_view job_filter_sql = R"(
  ($1::text IS NULL OR queue = $1) AND ($2::text IS NULL OR state = $2)
  AND ($3::text IS NULL OR limit_key = $3) AND ($4::text IS NULL OR strpos(last_error, $4) > 0)
  AND ($5::timestamptz IS NULL OR finished_at > $5) AND ($6::bigint IS NULL OR id < $6))";

// A scheduled job keeps its turn; a finished one has to wait for a new one.
constexpr std::string_view retry_template = R"(
  WITH chosen AS MATERIALIZED (
    SELECT id, queue, dedup_key FROM unknot.jobs AS job
    WHERE {} AND (state = 'scheduled' OR NOT EXISTS (
      SELECT FROM unknot.jobs AS twin
      WHERE (twin.queue, twin.dedup_key) = (job.queue, job.dedup_key) AND twin.finished_at IS NULL))
    ORDER BY id FOR NO KEY UPDATE)
  UPDATE unknot.jobs
  SET state = CASE WHEN ordering_key IS NULL OR state = 'scheduled' THEN 'waiting' ELSE 'blocked' END,
      attempts = CASE state WHEN 'scheduled' THEN attempts ELSE 0 END,
      lost_leases = 0, run_at = clock_timestamp(), finished_at = NULL,
      limit_key = coalesce(jobs.limit_key, (SELECT '' FROM unknot.limits WHERE queue = jobs.queue LIMIT 1))
  WHERE id = ANY (ARRAY(SELECT max(id) FROM chosen
                        GROUP BY queue, dedup_key, CASE WHEN dedup_key IS NULL THEN id END)))";

constexpr std::string_view cancel_job_sql = R"(
  UPDATE unknot.jobs
  SET state = 'cancelled', finished_at = clock_timestamp(), claim = NULL, lease_ends_at = NULL
  WHERE id = $1 AND finished_at IS NULL)";

constexpr std::string_view queue_stats_sql = R"(
  SELECT queue, state, jobs, (date_part('epoch', now() - oldest) * 1000)::bigint, paused IS TRUE
  FROM (SELECT queue, state, count(*) AS jobs, min(run_at) AS oldest FROM unknot.jobs
        WHERE $1::text IS NULL OR queue = $1 GROUP BY queue, state) AS counted
  FULL JOIN (SELECT queue, paused FROM unknot.limits
             WHERE limit_key = '' AND ($1 IS NULL OR queue = $1)) AS limited USING (queue)
  ORDER BY queue)";

JobState job_state_named(std::string_view name) {
  return static_cast<JobState>(std::ranges::find(job_state_names, name) - job_state_names.begin());
}

std::vector<JobInfo> job_infos(const Result& result) {
  using detail::Text;
  std::vector<JobInfo> jobs;
  for (const Row row : result) {
    jobs.push_back({.id = row.get<std::int64_t>(0),
                    .queue = row.get<std::string>(1),
                    .state = job_state_named(row.get<std::string>(2)),
                    .payload = row.get<std::string>(3),
                    .priority = row.get<int>(4),
                    .attempts = row.get<int>(5),
                    .max_attempts = row.get<int>(6),
                    .created_at = row.get<Timestamp>(7),
                    .run_at = row.get<Timestamp>(8),
                    .finished_at = row.get<std::optional<Timestamp>>(9),
                    .dedup_key = row.get<Text>(10),
                    .ordering_key = row.get<Text>(11),
                    .limit_key = row.get<Text>(12),
                    .result = row.get<Text>(13).value_or(""),
                    .last_error = row.get<Text>(14).value_or("")});
  }
  return jobs;
}

Result run_filtered(Transaction& tx, Sql sql, const JobFilter& filter) {
  const detail::Text state{filter.state ? detail::Text{to_string(*filter.state)} : std::nullopt};
  return detail::call_schema(tx, sql, filter.queue, state, filter.limit_key, filter.error_contains,
                             filter.finished_after, filter.before_id);
}

}  // namespace

std::string_view to_string(JobState state) {
  return job_state_names.at(static_cast<std::size_t>(state));
}

std::optional<JobInfo> get_job(Transaction& tx, std::int64_t id, std::source_location where) {
  std::vector<JobInfo> found =
      job_infos(detail::call_schema(tx, {fmt::format(select_jobs_sql, "id = $1"), where}, id));
  return found.empty() ? std::nullopt : std::optional{std::move(found.front())};
}

std::vector<JobInfo> list_jobs(Transaction& tx, const JobFilter& filter, std::size_t max_jobs,
                               std::source_location where) {
  detail::require_count("max_jobs", max_jobs, 1, 100'000, where);
  const std::string choice = fmt::format("{} ORDER BY id DESC LIMIT {}", job_filter_sql, max_jobs);
  return job_infos(run_filtered(tx, {fmt::format(select_jobs_sql, choice), where}, filter));
}

bool cancel_job(Transaction& tx, std::int64_t id, std::source_location where) {
  return detail::call_schema(tx, {cancel_job_sql, where}, id).affected_rows() > 0;
}

bool retry_job(Transaction& tx, std::int64_t id, std::source_location where) {
  const std::string sql =
      fmt::format(retry_template, "id = $1 AND state IN ('dead', 'cancelled', 'scheduled')");
  return detail::call_schema(tx, {sql, where}, id).affected_rows() > 0;
}

std::int64_t retry_dead_jobs(Transaction& tx, const JobFilter& filter, std::source_location where) {
  const std::string sql =
      fmt::format(retry_template, fmt::format("state = 'dead' AND {}", job_filter_sql));
  return static_cast<std::int64_t>(run_filtered(tx, {sql, where}, filter).affected_rows());
}

JobInfo wait_for_job(Pool& pool, std::int64_t id, milliseconds timeout, const std::stop_token& stop,
                     std::source_location where) {
  detail::require_duration("timeout", timeout, {}, where);
  const pg::Deadline start = pg::Clock::now();
  const TransactOptions reading{.name = "wait for job", .isolation = Isolation::read_committed};
  while (true) {
    std::optional<JobInfo> job =
        transact(pool, reading, [&](Transaction& tx) { return get_job(tx, id, where); }, where);
    if (!job) {
      throw UsageError{{.message = fmt::format("there is no job {}", id),
                        .hint = "Its transaction may not have committed, or it was pruned.",
                        .where = where}};
    }
    const auto waited = std::chrono::floor<milliseconds>(pg::Clock::now() - start);
    if (job->finished_at || waited >= timeout || stop.stop_requested()) {
      return std::move(*job);
    }
    // Polling costs workers nothing, as a notification for every job would.
    const milliseconds pause = std::clamp(waited / 5, milliseconds{2}, milliseconds{250});
    pg::sleep_unless_stopped(stop, std::min(pause, timeout - waited));
  }
}

std::vector<QueueStats> queue_stats(Transaction& tx, const std::optional<std::string>& queue,
                                    std::source_location where) {
  std::vector<QueueStats> queues;
  for (const Row row : detail::call_schema(tx, {queue_stats_sql, where}, queue)) {
    if (const auto name = row.get<std::string>(0); queues.empty() || queues.back().queue != name) {
      queues.push_back({.queue = name, .paused = row.get<bool>(4)});
      for (const std::string_view state : job_state_names) {
        queues.back().jobs[job_state_named(state)] = 0;
      }
    }
    const auto state = row.get<detail::Text>(1);
    if (state) {
      queues.back().jobs[job_state_named(*state)] = row.get<std::int64_t>(2);
    }
    if (state == "waiting") {
      queues.back().longest_wait = milliseconds{row.get<std::int64_t>(3)};
    }
  }
  return queues;
}

}  // namespace unknot
