#include "transfers/changes.hpp"

#include <unordered_map>

namespace unknot::detail {

Changes net_changes(std::span<const Posting> postings) {
  Changes changes;
  changes.senders_so_far.reserve(postings.size());
  changes.recipients_so_far.reserve(postings.size());
  std::vector<Change>& accounts = changes.accounts;
  std::unordered_map<std::string_view, std::size_t> places;
  const auto change_of = [&](std::string_view account) -> Change& {
    const auto [place, is_new] = places.try_emplace(account, accounts.size());
    return is_new ? accounts.emplace_back(Change{.account = account}) : accounts[place->second];
  };

  for (const Posting& posting : postings) {
    changes.recipients_so_far.push_back(change_of(posting.to).delta += posting.amount());
    Change& sender = change_of(posting.from);
    changes.senders_so_far.push_back(sender.delta -= posting.amount());
    Decimal shortfall = -sender.delta;
    if (!sender.needed || shortfall > *sender.needed) {
      sender.needed = std::move(shortfall);
    }
  }
  return changes;
}

}  // namespace unknot::detail
