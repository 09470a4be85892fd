#include <algorithm>

#include <fmt/core.h>

#include <unknot/test_job.hpp>
#include <unknot/worker.hpp>

#include "access.hpp"
#include "queue/store.hpp"
#include "transaction/state.hpp"
#include "values/utf8.hpp"

namespace unknot {
namespace {

constexpr std::size_t max_outcome_size = 64U << 10U;

// At SERIALIZABLE, a scan of the whole table would make any two handlers conflict.
constexpr std::string_view avoid_scan_sql = R"(
  SELECT set_config('unknot.enable_seqscan', current_setting('enable_seqscan'), true),
         set_config('enable_seqscan', 'off', true))";

// A handler that freezes after this holds the job's row, and only the server can end that.
constexpr std::string_view complete_sql = R"(
  WITH done AS (
    UPDATE unknot.jobs SET state = 'completed', finished_at = clock_timestamp(), lease_ends_at = NULL,
                           result = nullif($3, '')
    WHERE id = $1 AND claim = $2 AND finished_at IS NULL RETURNING id)
  SELECT CASE WHEN count(*) = 0 THEN unknot.fail('the job is no longer held') END,
         set_config('idle_in_transaction_session_timeout', $4::bigint::text, true),
         set_config('enable_seqscan', current_setting('unknot.enable_seqscan'), true)
  FROM done)";

/// Above READ COMMITTED, a transaction cannot update a row that a heartbeat has changed since its
/// snapshot. So its rerun is left in peace, for twice as long as it took and at least one lease.
void make_way_for_rerun(detail::HeldJob& job, const detail::TransactionState& state) {
  using std::chrono::milliseconds;
  const auto took = std::chrono::ceil<milliseconds>(pg::Clock::now() - state.started_at());
  // A borrowed transaction may be older than unknot knows, so a pause that ran out is doubled.
  const milliseconds outgrown = pg::has_passed(job.pause_ends_at) ? job.pause : milliseconds{0};
  job.store->pause_heartbeats(job, std::max({job.lease, 2 * took, 2 * outgrown}));
}

}  // namespace

std::string detail::storable_text(std::string text, bool only_ascii) {
  text.resize(std::min(text.size(), max_outcome_size));
  if (only_ascii) {
    std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
  }
  return valid_utf8(std::move(text));
}

std::int64_t Job::id() const noexcept {
  return held_->id;
}

const std::string& Job::payload() const noexcept {
  return held_->payload;
}

int Job::attempt() const noexcept {
  return held_->attempt;
}

std::string Job::key() const {
  return fmt::format("job-{}-{}", held_->id, held_->created_at.time_since_epoch().count());
}

std::optional<Timestamp> Job::tick() const noexcept {
  return held_->tick;
}

std::stop_token Job::stop() const noexcept {
  return held_->stop.get_token();
}

void Job::set_result(std::string text) {
  held_->result = detail::storable_text(std::move(text));
}

void Job::snooze(std::chrono::milliseconds delay, std::source_location where) {
  if (delay > std::chrono::days{1000}) {
    throw UsageError{{.message = "a job can be snoozed for at most 1000 days", .where = where}};
  }
  // A Retry-After date may have passed already.
  held_->snooze = std::max(delay, std::chrono::milliseconds{0});
}

void Job::complete(Transaction& tx, std::source_location where) {
  if (held_->store == nullptr) {
    return;
  }
  const auto explain = [&](const Error& error) {
    if (error.sqlstate() == "23000") {
      throw LeaseLost{
          {.message = fmt::format("job {} is no longer this worker's to complete", id()),
           .hint = "Let the handler end. Nothing in this transaction is committed.",
           .where = where}};
    }
  };
  held_->address.clear();
  detail::TransactionState& state = detail::Access::state(tx);
  try {
    state.run({detail::bind({avoid_scan_sql, where}),
               detail::bind({complete_sql, where}, held_->id, held_->claim, held_->result,
                            held_->lease.count())},
              explain);
  } catch (const std::exception& error) {
    // libpqxx has a class of its own for it.
    const bool is_foreign = dynamic_cast<const Error*>(&error) == nullptr;
    if (is_foreign || dynamic_cast<const SerializationFailure*>(&error) != nullptr) {
      make_way_for_rerun(*held_, state);
    }
    throw;
  }
}

TestJob::TestJob(Fields fields)
    : held_(
          std::make_shared<detail::HeldJob>(detail::HeldJob{.id = fields.id,
                                                            .attempt = fields.attempt,
                                                            .tick = fields.tick,
                                                            .payload = std::move(fields.payload)})),
      job_(*held_) {}

void TestJob::request_stop() {
  held_->stop.request_stop();
}

const std::string& TestJob::result() const {
  return held_->result;
}

std::optional<std::chrono::milliseconds> TestJob::snoozed_for() const {
  return held_->snooze;
}

}  // namespace unknot
