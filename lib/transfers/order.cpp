#include "transfers/order.hpp"

#include <chrono>

#include <fmt/core.h>

#include <unknot/idempotency.hpp>

#include "values/bounds.hpp"

namespace unknot::detail {
namespace {

constexpr std::size_t max_account_key_size = 1024;
constexpr std::size_t max_legs = 1000;
constexpr std::size_t max_metadata_size = 65'536;

/// The time leads, so that the journal's index grows at one end.
std::string make_id(std::int64_t writer) {
  const Timestamp now =
      std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  return fmt::format("{:014x}{:016x}", now.time_since_epoch().count(),
                     static_cast<std::uint64_t>(writer));
}

}  // namespace

const std::string& account_key(const Key& key, std::source_location where) {
  require_count("the number of parts in an account's key", key.parts().size(), 1, 1, where);
  const std::string& text = key.parts().front();
  require_count("the length of an account's key", text.size(), 0, max_account_key_size, where);
  require_no_nul("an account's key", text, where);
  return text;
}

Order Order::accept(MultiLegTransfer request, bool requires_id, std::int64_t writer,
                    std::source_location where) {
  if (requires_id && request.id.empty()) {
    throw UsageError{{.message = "the transfer has no id, and Accounts::require_id is set",
                      .hint = "Give it one that names the payment, so that a repeat moves nothing.",
                      .where = where}};
  }
  require_count("the length of a transfer's id", request.id.size(), 0, max_idempotency_key_size,
                where);
  require_no_nul("a transfer's id", request.id, where);
  require_count("the number of a transfer's legs", request.legs.size(), 1, max_legs, where);
  require_count("the length of a transfer's metadata", request.metadata.size(), 0,
                max_metadata_size, where);
  require_no_nul("a transfer's metadata", request.metadata, where);

  Order order{.id = request.id.empty() ? make_id(writer) : std::move(request.id),
              .legs = {},
              .metadata = std::move(request.metadata),
              .writer = writer};
  order.legs.reserve(request.legs.size());
  for (auto& [from, to, amount] : request.legs) {
    order.legs.push_back({account_key(from, where), account_key(to, where), std::move(amount)});
  }
  return order;
}

std::size_t Order::size_in_bytes() const {
  constexpr std::size_t numbers_in_a_leg = 64;
  std::size_t size = metadata.size();
  for (const Leg& leg : legs) {
    size += id.size() + leg.from.size() + leg.to.size() + numbers_in_a_leg;
  }
  return size;
}

MultiLegTransfer as_one_leg(Transfer request) {
  MultiLegTransfer transfer{
      .legs = {}, .id = std::move(request.id), .metadata = std::move(request.metadata)};
  transfer.legs.push_back(
      {std::move(request.from), std::move(request.to), std::move(request.amount)});
  return transfer;
}

}  // namespace unknot::detail
