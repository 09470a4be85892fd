#include <unordered_set>

#include <fmt/format.h>

#include <unknot/row_locks.hpp>

#include "access.hpp"
#include "locks/row_request.hpp"
#include "locks/waiting.hpp"
#include "values/bounds.hpp"

namespace unknot {
namespace {

std::string joined(const std::vector<std::string>& parts) {
  return fmt::format("{}", fmt::join(parts, std::string_view{"\0", 1}));
}

std::vector<Key> distinct(const std::vector<Key>& keys) {
  std::vector<Key> kept;
  std::unordered_set<std::string> seen;
  for (const Key& key : keys) {
    if (seen.insert(joined(key.parts())).second) {
      kept.push_back(key);
    }
  }
  return kept;
}

}  // namespace

LockedRows lock_rows(Transaction& tx, std::string_view table, const Names& key_columns,
                     const Keys& keys, const RowLockOptions& options, std::source_location where) {
  detail::require_count("the number of row keys", keys.items.size(), 0, max_row_keys, where);
  detail::TransactionState& state = detail::Access::state(tx);
  const auto finder = state.catalog().get<detail::RowFinder>(
      fmt::format("rows{0}{1}{0}{2}", '\0', table, joined(key_columns.items)), [&] {
        return detail::RowFinder{detail::TableShape::look_up(state, table, where),
                                 key_columns.items, where};
      });

  const std::vector<Key> wanted = distinct(keys.items);
  detail::RowRequest request{state, *finder, wanted, options, where};
  std::vector<detail::Statement> trip;
  request.add_to(trip);
  const auto answer = request.read(detail::run_waiting(state, options.wait, std::move(trip)));
  return {.locked = request.keys_at(answer.locked),
          .missing = request.keys_at(answer.missing),
          .skipped = request.keys_at(answer.skipped)};
}

}  // namespace unknot
