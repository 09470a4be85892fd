#include <algorithm>

#include <unknot/queue.hpp>
#include <unknot/transact.hpp>

#include "access.hpp"
#include "schema/missing.hpp"
#include "transaction/state.hpp"
#include "values/bounds.hpp"

namespace unknot {
namespace {

using detail::Statement;

constexpr std::size_t jobs_per_statement = 5'000;
constexpr std::size_t bytes_per_statement = 8U << 20U;

constexpr std::string_view enqueue_sql = R"(
  SELECT unknot.enqueue($1::text, $2::text::json, $3::int,
                        coalesce($4::timestamptz, clock_timestamp()) + $5::bigint * interval '1 ms',
                        $6::text, $7::text, $8::int, $9::bigint * interval '1 ms', $10::text))";

constexpr std::string_view enqueue_all_sql = R"(
  SELECT unknot.enqueue(queue, payload::json, priority,
                        coalesce(run_at, clock_timestamp()) + delay * interval '1 ms',
                        dedup_key, ordering_key, max_attempts, time_limit * interval '1 ms', limit_key)
  FROM unnest($1::text[], $2::text[], $3::int[], $4::timestamptz[], $5::bigint[], $6::text[],
              $7::text[], $8::int[], $9::bigint[], $10::text[])
    AS job(queue, payload, priority, run_at, delay, dedup_key, ordering_key, max_attempts, time_limit, limit_key))";

void explain_enqueue(const Error& error) {
  detail::explain_missing_schema(error);
  if (error.sqlstate().starts_with("22")) {
    Error::Fields fields = error.fields();
    fields.message = "the job was refused: " + fields.message;
    fields.context.clear();
    throw UsageError{fields};
  }
}

std::optional<std::int64_t> time_limit_of(const NewJob& job) {
  return job.time_limit ? std::optional{job.time_limit->count()} : std::nullopt;
}

void require_small(const NewJob& job, std::source_location where) {
  detail::require_count("the size of a payload in bytes", job.payload.size(), 1,
                        NewJob::max_payload_size, where);
}

Statement enqueue_one(const NewJob& job, std::source_location where) {
  require_small(job, where);
  return detail::bind({enqueue_sql, where}, job.queue, job.payload, job.priority, job.run_at,
                      job.delay.count(), job.dedup_key, job.ordering_key, job.max_attempts,
                      time_limit_of(job), job.limit_key);
}

Statement enqueue_many(std::span<const NewJob> jobs, std::source_location where) {
  const auto column = [&](auto field) {
    std::vector<std::remove_cvref_t<std::invoke_result_t<decltype(field), const NewJob&>>> values;
    values.reserve(jobs.size());
    for (const NewJob& job : jobs) {
      values.push_back(std::invoke(field, job));
    }
    return values;
  };
  return detail::bind({enqueue_all_sql, where}, column(&NewJob::queue), column(&NewJob::payload),
                      column(&NewJob::priority), column(&NewJob::run_at),
                      column([](const NewJob& job) { return job.delay.count(); }),
                      column(&NewJob::dedup_key), column(&NewJob::ordering_key),
                      column(&NewJob::max_attempts), column(time_limit_of),
                      column(&NewJob::limit_key));
}

}  // namespace

std::optional<std::int64_t> enqueue(Transaction& tx, const NewJob& job,
                                    std::source_location where) {
  return detail::Access::state(tx)
      .run_one(enqueue_one(job, where), explain_enqueue)
      .value<std::optional<std::int64_t>>();
}

std::optional<std::int64_t> enqueue(Pool& pool, const NewJob& job, std::source_location where) {
  const auto add = [&](Transaction& tx) {
    return detail::Access::state(tx)
        .commit_after(enqueue_one(job, where), explain_enqueue)
        .value<std::optional<std::int64_t>>();
  };
  return transact(pool, {.name = "enqueue"}, add, where);
}

std::vector<std::optional<std::int64_t>> enqueue_all(Transaction& tx, std::span<const NewJob> jobs,
                                                     std::source_location where) {
  std::vector<Statement> statements;
  while (!jobs.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0;
         count < std::min(jobs.size(), jobs_per_statement) && bytes < bytes_per_statement;
         ++count) {
      require_small(jobs[count], where);
      bytes += jobs[count].payload.size();
    }
    statements.push_back(enqueue_many(jobs.first(count), where));
    jobs = jobs.subspan(count);
  }
  std::vector<std::optional<std::int64_t>> ids;
  for (const Result& result :
       detail::Access::state(tx).run(std::move(statements), explain_enqueue)) {
    std::ranges::copy(result.column<std::optional<std::int64_t>>(), std::back_inserter(ids));
  }
  return ids;
}

}  // namespace unknot
