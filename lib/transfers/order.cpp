#include "transfers/order.hpp"

#include <chrono>

#include <fmt/core.h>

#include <unknot/idempotency.hpp>

#include "values/bounds.hpp"

namespace unknot::detail {
namespace {

constexpr std::size_t max_account_key_size = 1024;

const std::string& account_key(const Key& key, std::source_location where) {
  require_count("the number of parts in an account's key", key.parts().size(), 1, 1, where);
  const std::string& text = key.parts().front();
  require_count("the length of an account's key", text.size(), 0, max_account_key_size, where);
  require_no_nul("an account's key", text, where);
  return text;
}

/// The time leads, so that the journal's index grows at one end.
std::string make_id(std::int64_t writer) {
  const Timestamp now =
      std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  return fmt::format("{:014x}{:016x}", now.time_since_epoch().count(),
                     static_cast<std::uint64_t>(writer));
}

}  // namespace

Order Order::accept(Transfer request, std::int64_t writer, std::source_location where) {
  require_count("the length of a transfer's id", request.id.size(), 0, max_idempotency_key_size,
                where);
  require_no_nul("a transfer's id", request.id, where);
  return {.id = request.id.empty() ? make_id(writer) : std::move(request.id),
          .from = account_key(request.from, where),
          .to = account_key(request.to, where),
          .amount = std::move(request.amount),
          .writer = writer};
}

void require_id_if_wanted(bool is_wanted, const Transfer& request, std::source_location where) {
  if (is_wanted && request.id.empty()) {
    throw UsageError{{.message = "the transfer has no id, and Accounts::require_id is set",
                      .hint = "Give it one that names the payment, so that a repeat moves nothing.",
                      .where = where}};
  }
}

}  // namespace unknot::detail
