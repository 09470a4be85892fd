#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include <unknot/worker.hpp>

#include "access.hpp"
#include "queue/held_job.hpp"
#include "transaction/state.hpp"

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

/// 0 if `text` does not start with a well-formed character other than NUL.
std::size_t utf8_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return lead == 0 ? 0 : 1;
  }
  if (length == 1 || length > 4 || length > text.size()) {
    return 0;
  }
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (std::countl_one(static_cast<unsigned char>(byte)) != 1) {
      return 0;
    }
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  constexpr std::array<std::uint32_t, 3> least{0x80, 0x800, 0x1'0000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least.at(length - 2) && code <= 0x10'FFFF && !is_surrogate ? length : 0;
}

}  // namespace

std::string detail::storable_text(std::string text, bool only_ascii) {
  text.resize(std::min(text.size(), max_outcome_size));
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t length = utf8_length(std::string_view{text}.substr(at));
    if (length == 0 || (only_ascii && length > 1)) {
      text[at++] = '?';
    } else {
      at += length;
    }
  }
  return text;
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
  detail::Access::state(tx).run_one(detail::bind({complete_sql, where}, held_->id, held_->claim,
                                                 held_->result, held_->lease.count()),
                                    explain);
}

}  // namespace unknot
