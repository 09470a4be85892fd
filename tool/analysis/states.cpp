#include "analysis/states.hpp"

#include <algorithm>
#include <array>

#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_states = 16;
constexpr std::size_t longest_state = 32;

bool is_short_word(const std::string& value) {
  return value.size() <= longest_state && value.find_first_of(" @/0123456789") == std::string::npos;
}

}  // namespace

StateColumns::StateColumns(const Profiles& profiles) {
  for (const Profile* profile : profiles) {
    for (const SharedRow& row : profile->rows) {
      add(*row);
    }
    for (const ProfiledStep& step : profile->steps) {
      for (const Constant& constant : step.constants) {
        if (constant.use == Slot::Use::stores &&
            step.statement->form->kind == SqlForm::Kind::update && constant.column != nullptr &&
            !constant.column->is_key) {
          by_domain_[constant.column->domain].is_shared_or_changed = true;
        }
      }
    }
  }
}

bool StateColumns::is_declared(const Column& column) {
  using Type = Column::Type;
  const std::string name = lower_case(column.name);
  const bool sounds_like_one = std::ranges::any_of(
      std::array{"state", "status", "status_id", "kind", "type", "phase", "role"},
      [&](const char* ending) { return name.ends_with(ending); });
  return column.type == Type::boolean || column.type == Type::enumeration ||
         (sounds_like_one && (column.type == Type::text || column.type == Type::integer));
}

bool StateColumns::looks_like_state(const std::string& column, const std::string& value) {
  const std::string name = lower_case(column);
  return is_short_word(value) && !name.ends_with("name") && !name.ends_with("title");
}

bool StateColumns::holds_state(const Column& column) const {
  if (is_declared(column)) {
    return true;
  }
  const auto seen = by_domain_.find(column.domain);
  if (column.type != Column::Type::text || column.parent || seen == by_domain_.end()) {
    return false;
  }
  const auto& values = seen->second.row_by_value;
  return (column.has_listed_values || seen->second.is_shared_or_changed) &&
         values.size() <= most_states &&
         std::ranges::all_of(values, [](const auto& entry) { return is_short_word(entry.first); });
}

void StateColumns::add(const RowImage& row) {
  const Relation& table = *row.table;
  std::string key;
  for (const std::size_t place : table.key) {
    key += row.values[place].value_or("") + '\n';
  }
  for (std::size_t place = 0; place < row.values.size(); ++place) {
    const Column& column = table.columns[place];
    const bool names_the_row = std::ranges::any_of(
        table.unique_indexes,
        [&](const UniqueIndex& index) { return std::ranges::count(index.places, place) > 0; });
    if (column.type != Column::Type::text || column.parent || names_the_row || !row.values[place]) {
      continue;
    }
    Seen& seen = by_domain_[column.domain];
    if (seen.row_by_value.size() <= most_states) {
      const bool is_shared =
          seen.row_by_value.try_emplace(*row.values[place], key).first->second != key;
      seen.is_shared_or_changed = seen.is_shared_or_changed || is_shared;
    }
  }
}

}  // namespace unknot::tool
