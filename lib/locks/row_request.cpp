#include "locks/row_request.hpp"

#include <fmt/format.h>

#include "order/validator.hpp"

namespace unknot::detail {
namespace {

std::string_view wait_sql(Wait wait) {
  if (wait.kind() == Wait::Kind::nowait) {
    return " NOWAIT";
  }
  return wait.kind() == Wait::Kind::skip_locked ? " SKIP LOCKED" : "";
}

}  // namespace

RowRequest::RowRequest(TransactionState& state, std::shared_ptr<const RowFinder> finder,
                       std::vector<Key> keys, RowLockOptions options, std::source_location where,
                       std::string columns)
    : state_(state),
      finder_(std::move(finder)),
      keys_(std::move(keys)),
      options_(options),
      where_(where),
      columns_(std::move(columns)) {}

void RowRequest::add_to(std::vector<Statement>& trip) {
  // The validator gets each row's place in the order. Only the server can compare keys of any type
  // and collation, so it also says which rows are below the highest one already held.
  const Validator::RowId* highest = nullptr;
  if (const Validator* validator = state_.validator()) {
    highest = validator->highest_row(
        validated_as_.emplace(state_.declared_order().table(finder_->table())));
    compares_ = highest != nullptr;
    columns_ += compares_ ? finder_->is_below_sql() : "";
    columns_ += finder_->identity_sql();
  }

  first_statement_ = trip.size();
  const std::string_view mode = mode_name(options_.strength);
  const std::string clause = fmt::format("{} OF target{}", mode, wait_sql(options_.wait));
  trip.push_back(finder_->select(keys_, columns_, clause, where_));
  for (std::size_t part = 0; highest != nullptr && part < highest->size(); ++part) {
    const std::string& value = (*highest)[part];
    trip.back().parameters.push_back({.text = value == Validator::null_part ? Text{} : value});
  }
  if (skips()) {
    trip.push_back(finder_->select(keys_, {}, {}, where_));
  }
  report_.emplace(state_, LockKind::rows, finder_->table().name, keys_, mode, where_);
}

void RowRequest::read(std::span<const Result> trip) {
  std::vector<bool> placed(keys_.size());
  const auto place = [&](const Result& found, std::vector<Key>& group) {
    for (const std::size_t index : found.column<std::size_t>()) {
      if (!placed.at(index)) {
        placed[index] = true;
        group.push_back(keys_[index]);
      }
    }
  };
  place(trip[first_statement_], outcome_.locked);
  if (skips()) {
    place(trip[first_statement_ + 1], outcome_.skipped);
  }
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    if (!placed[index]) {
      outcome_.missing.push_back(keys_[index]);
    }
  }

  report_.value().acquired(outcome_.locked);
  if (validated_as_ && !keys_.empty()) {
    validate(trip[first_statement_]);
  }
}

void RowRequest::validate(const Result& locked) const {
  const std::size_t first_identity = locked.column_count() - finder_->identity_size();
  std::vector<Validator::GrantedRow> rows;
  rows.reserve(locked.size());
  for (const Row row : locked) {
    Validator::GrantedRow& granted = rows.emplace_back();
    granted.below_highest =
        compares_ && row.get<std::optional<bool>>(first_identity - 1).value_or(false);
    for (std::size_t column = first_identity; column < locked.column_count(); ++column) {
      granted.id.push_back(row.get<Text>(column).value_or(std::string{Validator::null_part}));
    }
  }
  const RowLock mode = options_.strength;
  state_.validator()->note_rows(validated_as_.value(),
                                {modes_of(mode), mode_name(mode), may_wait(options_.wait), where_},
                                rows);
}

}  // namespace unknot::detail
