#include "queue/store.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "access.hpp"
#include "pg/session_pool.hpp"
#include "queue/statements.hpp"
#include "schema/missing.hpp"
#include "transaction/backoff.hpp"
#include "values/bounds.hpp"
#include "values/random.hpp"

namespace unknot::detail {
namespace {

using std::chrono::milliseconds;

constexpr std::uint64_t rows_per_sweep = 5000;
constexpr std::size_t max_cursors = 64;
constexpr milliseconds longest_call{30'000};

template <class Field>
auto column_of(const HeldJobs& jobs, Field field) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Field, const HeldJob&>>> values;
  values.reserve(jobs.size());
  for (const auto& job : jobs) {
    values.push_back(std::invoke(field, *job));
  }
  return values;
}

HeldJobs ended_as(const HeldJobs& jobs, std::initializer_list<HeldJob::End> ends) {
  HeldJobs chosen;
  std::ranges::copy_if(jobs, std::back_inserter(chosen),
                       [&](const auto& job) { return std::ranges::count(ends, job->end) > 0; });
  return chosen;
}

std::optional<milliseconds> duration_in(const Row& row, std::size_t column) {
  const auto count = row.get<std::optional<std::int64_t>>(column);
  return count ? std::optional{milliseconds{*count}} : std::nullopt;
}

Pool pool_like(Pool& model, std::size_t size) {
  const pg::SessionPool& sessions = Access::sessions(model);
  return Pool{sessions.conninfo(),
              {.size = size, .prepare_statements = sessions.options().prepare_statements}};
}

}  // namespace

JobStore::JobStore(Pool& model, WorkerOptions options)
    : options_(std::move(options)),
      observer_(Access::sessions(model).options().observer),
      pool_(pool_like(model, 2)),
      heartbeat_pool_(pool_like(model, 1)) {}

HeldJobs JobStore::claim(std::size_t count, ClaimCursor& cursor) {
  // One range before the first known priority, and one from each cursor to the next priority.
  std::vector<int> priorities{std::numeric_limits<int>::min()};
  std::vector<Timestamp> times{Timestamp{} - std::chrono::days{2}};
  std::vector<std::int64_t> ids{0};
  std::vector<int> last_priorities;
  for (const auto& [priority, last] : cursor) {
    last_priorities.push_back(std::max(priority, priorities.front() + 1) - 1);
    priorities.push_back(priority);
    times.push_back(last.first);
    ids.push_back(last.second);
  }
  last_priorities.push_back(std::numeric_limits<int>::max());

  static const std::string sql =
      fmt::format(queue_sql::claim_chosen, queue_sql::choose_next, queue_sql::claimed_columns);
  const std::int64_t claim = random_int64();
  const pg::Deadline asked_at = pg::Clock::now();
  HeldJobs jobs =
      jobs_in(run(false, sql, options_.queue, claim, options_.name, options_.lease.count(), count,
                  priorities, times, ids, last_priorities),
              claim, asked_at);
  for (const auto& job : jobs) {
    if (cursor.size() < max_cursors || cursor.contains(job->priority)) {
      cursor[job->priority] = {job->run_at, job->id};
    }
  }
  return jobs;
}

HeldJobs JobStore::claim_suspect() {
  static const std::string sql =
      fmt::format(queue_sql::claim_chosen, queue_sql::choose_suspect, queue_sql::claimed_columns);
  const std::int64_t claim = random_int64();
  const pg::Deadline asked_at = pg::Clock::now();
  return jobs_in(run(true, sql, options_.queue, claim, options_.name, options_.lease.count()),
                 claim, asked_at);
}

JobStore::Allowance JobStore::claim_within_limits(std::size_t count, bool takes_suspect) {
  static const std::string sql =
      fmt::format(queue_sql::claim_within_limits, queue_sql::claimed_columns);
  const std::int64_t claim = random_int64();
  const pg::Deadline asked_at = pg::Clock::now();
  // Durable, since a claim that a crash undid would no longer count while its job runs on.
  const auto results =
      run_all(true, {detail::bind(sql, options_.queue, static_cast<int>(count), takes_suspect,
                                  claim, options_.name, options_.lease),
                     detail::bind(queue_sql::next_free, options_.queue)});
  return {.jobs = jobs_in(results[0], claim, asked_at),
          .more_in = duration_in(results[1].row(), 0)};
}

void JobStore::fetch_payloads(const HeldJobs& jobs) {
  std::map<std::int64_t, std::string> payloads;
  for (const Row row : run(false, queue_sql::payloads, column_of(jobs, &HeldJob::id))) {
    payloads[row.get<std::int64_t>(0)] = row.get<std::string>(1);
  }
  for (const auto& job : jobs) {
    job->payload = std::move(payloads[job->id]);
  }
}

HeldJobs JobStore::renew(const HeldJobs& jobs) {
  const auto ids = column_of(jobs, &HeldJob::id);
  const auto claims = column_of(jobs, &HeldJob::claim);
  const auto results =
      run_as_heartbeat({detail::bind(queue_sql::renew, ids, claims, options_.lease.count()),
                        detail::bind(queue_sql::lost, ids, claims)});
  HeldJobs lost;
  for (const std::size_t place : results.back().column<std::size_t>()) {
    lost.push_back(jobs.at(place));
  }
  return lost;
}

void JobStore::pause_heartbeats(HeldJob& job, milliseconds time) {
  job.pause = std::min(time, max_timeout);
  job.pause_ends_at = pg::Clock::now() + job.pause;
  job.address.clear();
  try {
    run_as_heartbeat({detail::bind(queue_sql::renew, std::vector{job.id}, std::vector{job.claim},
                                   (job.pause + options_.lease).count())});
  } catch (const Error&) {
    job.pause = {};
  }
}

void JobStore::record_ends(const HeldJobs& jobs) {
  using End = HeldJob::End;
  const auto pause = [&](const HeldJob& job) {
    return job.end == End::failed
               ? std::optional{backoff(job.attempt, options_.first_backoff, options_.max_backoff)
                                   .count()}
               : std::nullopt;
  };
  std::vector<Statement> statements;
  const auto add = [&](std::string_view sql, const HeldJobs& some, const auto&... fields) {
    if (!some.empty()) {
      statements.push_back(detail::bind(sql, column_of(some, &HeldJob::id),
                                        column_of(some, &HeldJob::claim),
                                        column_of(some, fields)...));
    }
  };
  HeldJobs in_place;
  HeldJobs moved;
  std::ranges::partition_copy(ended_as(jobs, {End::completed}), std::back_inserter(moved),
                              std::back_inserter(in_place),
                              [](const auto& job) { return job->address.empty(); });
  add(queue_sql::complete_in_place, in_place, &HeldJob::result, &HeldJob::address);
  add(queue_sql::complete, moved, &HeldJob::result);
  add(queue_sql::snooze, ended_as(jobs, {End::snoozed}), &HeldJob::snooze);
  add(queue_sql::give_back, ended_as(jobs, {End::unstarted, End::interrupted}));
  const HeldJobs failed = ended_as(jobs, {End::failed, End::failed_for_good});
  add(queue_sql::fail, failed, &HeldJob::result, &HeldJob::error, pause);
  const std::vector<Result> results = run_all(true, std::exchange(statements, {}));
  if (!failed.empty()) {
    report_deaths(results.back());
  }
  if (!in_place.empty() && results.front().affected_rows() < in_place.size()) {
    add(queue_sql::complete, in_place, &HeldJob::result);
    run_all(true, std::move(statements));
  }
}

JobStore::Promotion JobStore::promote() {
  const std::string& queue = options_.queue;
  const auto results = run_all(false, {detail::bind(queue_sql::give_turns, queue),
                                       detail::bind(queue_sql::promote_due, queue),
                                       detail::bind(queue_sql::outlook, queue)});
  const Row outlook = results[2].row();
  // Durable: a tick that a crash undid would be enqueued again, as a job with another key.
  const bool ticked =
      outlook.get<bool>(1) && run(true, queue_sql::enqueue_due_ticks, queue).value<bool>();
  return {.did_work = ticked || results[0].value<std::optional<int>>().value_or(0) > 0 ||
                      results[1].value<bool>(),
          .next_due = duration_in(outlook, 0),
          .is_limited = outlook.get<bool>(2)};
}

bool JobStore::pass_turns_on(const std::vector<std::int64_t>& ended) {
  return run(false, queue_sql::pass_turns_on, options_.queue, ended).value<bool>();
}

bool JobStore::reap() {
  const Result reaped = run(false, queue_sql::reap, options_.queue);
  report_deaths(reaped);
  return !reaped.empty();
}

bool JobStore::prune() {
  return run(false, queue_sql::prune, options_.queue, options_.keep_finished.count(),
             options_.keep_dead.count())
             .value<std::uint64_t>() >= rows_per_sweep;
}

void JobStore::report_deaths(const Result& ended) const {
  for (const Row row : ended) {
    const auto [id, attempt, error] = row.as<std::int64_t, int, Text>();
    if (observer_ && error) {
      observer_->on_job_died({.queue = options_.queue,
                              .id = id,
                              .attempt = attempt,
                              .outcome = JobEvent::Outcome::failed,
                              .error = *error});
    }
  }
}

bool JobStore::is_empty() {
  return run(false, queue_sql::is_empty, options_.queue).value<bool>();
}

std::vector<Result> JobStore::run_all(bool is_durable, std::vector<Statement> statements) {
  return run_on(pool_, longest_call, is_durable, std::move(statements));
}

std::vector<Result> JobStore::run_as_heartbeat(std::vector<Statement> statements) {
  // A connection that has gone silent is given up while there is time for another try.
  const milliseconds limit = std::max(options_.lease / 3, milliseconds{1000});
  return run_on(heartbeat_pool_, limit, true, std::move(statements));
}

/// What is not durable may be lost in a server crash, and is then simply done again.
std::vector<Result> JobStore::run_on(Pool& pool, milliseconds limit, bool is_durable,
                                     std::vector<Statement> statements) {
  statements.insert(statements.begin(), {detail::bind("BEGIN ISOLATION LEVEL READ COMMITTED"),
                                         detail::bind(queue_sql::settings, is_durable)});
  statements.push_back(detail::bind("COMMIT"));
  const pg::Deadline deadline = pg::Clock::now() + limit;
  pg::SessionPool& sessions = Access::sessions(pool);
  try {
    const auto results = sessions.acquire(deadline, {})
                             ->run(statements, {.deadline = deadline,
                                                .prepare = sessions.options().prepare_statements});
    return {results.begin() + 2, results.end() - 1};
  } catch (const Error& error) {
    explain_missing_schema(error);
    throw;
  }
}

HeldJobs JobStore::jobs_in(const Result& claimed, std::int64_t claim, pg::Deadline asked_at) {
  const auto time_in = [](const Row& row, std::size_t column) {
    return Timestamp{std::chrono::microseconds{row.get<std::int64_t>(column)}};
  };
  HeldJobs jobs;
  jobs.reserve(claimed.size());
  for (const Row row : claimed) {
    jobs.push_back(std::make_shared<HeldJob>(HeldJob{.store = this,
                                                     .id = row.get<std::int64_t>(0),
                                                     .claim = claim,
                                                     .attempt = row.get<int>(1),
                                                     .priority = row.get<int>(2),
                                                     .run_at = time_in(row, 3),
                                                     .created_at = time_in(row, 4),
                                                     .tick = row.get<std::optional<Timestamp>>(10),
                                                     .time_limit = duration_in(row, 5),
                                                     .lease = options_.lease,
                                                     .payload = row.get<std::string>(9),
                                                     .payload_size = row.get<std::size_t>(8),
                                                     .is_suspect = row.get<bool>(6),
                                                     .has_ordering_key = row.get<bool>(7),
                                                     .address = row.get<std::string>(11),
                                                     .claimed_at = asked_at,
                                                     .renewed_at = asked_at}));
  }
  std::ranges::sort(
      jobs, {}, [](const auto& job) { return std::tuple{job->priority, job->run_at, job->id}; });
  return jobs;
}

}  // namespace unknot::detail
