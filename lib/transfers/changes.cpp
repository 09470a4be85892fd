#include "transfers/changes.hpp"

#include <unordered_map>

namespace unknot::detail {

std::vector<Change> net_changes(std::span<const Posting> postings) {
  std::vector<Change> changes;
  std::unordered_map<std::string_view, std::size_t> places;
  const auto change_of = [&](std::string_view account) -> Change& {
    const auto [place, is_new] = places.try_emplace(account, changes.size());
    return is_new ? changes.emplace_back(Change{.account = account}) : changes[place->second];
  };

  for (const Posting& posting : postings) {
    change_of(posting.to).delta += posting.order->amount;
    Change& sender = change_of(posting.from);
    sender.delta -= posting.order->amount;
    Decimal shortfall = -sender.delta;
    if (!sender.needed || shortfall > *sender.needed) {
      sender.needed = std::move(shortfall);
    }
  }
  return changes;
}

}  // namespace unknot::detail
