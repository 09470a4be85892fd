#include <unknot/queue_control.hpp>

#include "schema/call.hpp"

namespace unknot {

void set_limit(Transaction& tx, const QueueLimit& limit, std::source_location where) {
  detail::call_schema(tx, {"SELECT unknot.set_limit($1, $2, $3, $4)", where}, limit.queue,
                      limit.running, limit.per_second, limit.limit_key);
}

void set_paused(Transaction& tx, std::string_view queue, bool paused, std::source_location where) {
  detail::call_schema(tx, {"SELECT unknot.set_paused($1, $2)", where}, queue, paused);
}

Timestamp set_schedule(Transaction& tx, const Schedule& schedule, std::source_location where) {
  const NewJob& job = schedule.job;
  if (job.run_at || job.delay != std::chrono::milliseconds{0}) {
    throw UsageError{{.message = "a schedule's job may have no run_at and no delay",
                      .hint = "To put off the first tick, set Schedule::starts_at.",
                      .where = where}};
  }
  const Sql sql{
      "SELECT unknot.set_schedule($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)",
      where};
  return detail::call_schema(tx, sql, job.queue, schedule.name, schedule.cron, schedule.every,
                             schedule.time_zone, schedule.starts_at, schedule.catch_up, job.payload,
                             job.priority, job.dedup_key, job.ordering_key, job.max_attempts,
                             job.time_limit, job.limit_key)
      .value<Timestamp>();
}

bool remove_schedule(Transaction& tx, std::string_view queue, std::string_view name,
                     std::source_location where) {
  return detail::call_schema(tx, {"SELECT unknot.remove_schedule($1, $2)", where}, queue, name)
      .value<bool>();
}

}  // namespace unknot
