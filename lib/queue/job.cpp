#include <algorithm>

#include <fmt/core.h>

#include <unknot/worker.hpp>

#include "access.hpp"
#include "queue/held_job.hpp"
#include "transaction/state.hpp"
#include "values/utf8.hpp"

namespace unknot {
namespace {

constexpr std::size_t max_outcome_size = 64U << 10U;

// A handler that freezes after this holds the job's row, and only the server can end that.
constexpr std::string_view complete_sql = R"(
  WITH done AS (
    UPDATE unknot.jobs SET state = 'completed', finished_at = clock_timestamp(), lease_ends_at = NULL,
                           result = nullif($3, '')
    WHERE id = $1 AND claim = $2 AND finished_at IS NULL RETURNING id)
  SELECT CASE WHEN count(*) = 0 THEN unknot.fail('the job is no longer held') END,
         set_config('idle_in_transaction_session_timeout', $4::bigint::text, true)
  FROM done)";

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

std::stop_token Job::stop() const noexcept {
  return held_->stop.get_token();
}

void Job::set_result(std::string text) {
  held_->result = detail::storable_text(std::move(text));
}

void Job::complete(Transaction& tx, std::source_location where) {
  const auto explain = [&](const Error& error) {
    if (error.sqlstate() == "23000") {
      throw LeaseLost{
          {.message = fmt::format("job {} is no longer this worker's to complete", id()),
           .hint = "Let the handler end. Nothing in this transaction is committed.",
           .where = where}};
    }
  };
  held_->address.clear();
  detail::Access::state(tx).run_one(detail::bind({complete_sql, where}, held_->id, held_->claim,
                                                 held_->result, held_->lease.count()),
                                    explain);
}

}  // namespace unknot
