#include "locks/row_request.hpp"

#include <array>

#include <fmt/core.h>

namespace unknot::detail {
namespace {

std::string_view mode_sql(RowLock strength) {
  constexpr std::array<std::string_view, 4> modes{"FOR KEY SHARE", "FOR SHARE", "FOR NO KEY UPDATE",
                                                  "FOR UPDATE"};
  return modes.at(static_cast<std::size_t>(strength));
}

std::string_view wait_sql(Wait wait) {
  if (wait.kind() == Wait::Kind::nowait) {
    return " NOWAIT";
  }
  return wait.kind() == Wait::Kind::skip_locked ? " SKIP LOCKED" : "";
}

}  // namespace

RowRequest::RowRequest(TransactionState& state, const RowFinder& finder, std::span<const Key> keys,
                       RowLockOptions options, std::source_location where)
    : finder_(finder),
      keys_(keys),
      options_(options),
      where_(where),
      report_(state, finder.table().name, keys, mode_sql(options.strength), where) {}

void RowRequest::add_to(std::vector<Statement>& trip, std::string_view columns) {
  first_statement_ = trip.size();
  const std::string clause =
      fmt::format("{} OF target{}", mode_sql(options_.strength), wait_sql(options_.wait));
  trip.push_back(finder_.select(keys_, columns, clause, where_));
  if (skips()) {
    trip.push_back(finder_.select(keys_, {}, {}, where_));  // tells skipped from missing
  }
}

RowRequest::Answer RowRequest::read(std::span<const Result> trip) const {
  Answer answer;
  std::vector<bool> placed(keys_.size());
  const auto place = [&](const Result& found, std::vector<std::size_t>& group) {
    for (const std::size_t index : found.column<std::size_t>()) {
      if (!placed.at(index)) {
        placed[index] = true;
        group.push_back(index);
      }
    }
  };
  place(trip[first_statement_], answer.locked);
  if (skips()) {
    place(trip[first_statement_ + 1], answer.skipped);
  }
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    if (!placed[index]) {
      answer.missing.push_back(index);
    }
  }

  if (report_.is_observed()) {
    report_.acquired(keys_at(answer.locked));
  }
  return answer;
}

std::vector<Key> RowRequest::keys_at(std::span<const std::size_t> indexes) const {
  std::vector<Key> keys;
  keys.reserve(indexes.size());
  for (const std::size_t index : indexes) {
    keys.push_back(keys_[index]);
  }
  return keys;
}

}  // namespace unknot::detail
