#include "race/outcome.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "model/type_oids.hpp"

namespace unknot::tool {
namespace {

Value blurred(const Value& value) {
  return value ? Value{""} : std::nullopt;
}

std::vector<AnswerRow> without_noise(std::vector<AnswerRow> rows,
                                     const std::set<std::size_t>& noisy, bool is_ordered) {
  for (AnswerRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = noisy.contains(column) ? blurred(row[column]) : row[column];
    }
  }
  if (!is_ordered) {
    std::ranges::sort(rows);
  }
  return rows;
}

using ValuesByColumn =
    std::map<std::tuple<const Relation*, bool, std::size_t>, std::multiset<Value>>;

ValuesByColumn values_written(const std::vector<RowChange>& changes) {
  ValuesByColumn values;
  for (const RowChange& change : changes) {
    for (std::size_t place = 0; place < change.after.size(); ++place) {
      values[{change.table, change.before.empty(), place}].insert(change.after[place]);
    }
  }
  return values;
}

std::vector<Value> key_in(const Relation& table, const std::vector<Value>& row) {
  std::vector<Value> key;
  key.reserve(table.key.size());
  for (const std::size_t place : table.key) {
    key.push_back(row.at(place));
  }
  return key;
}

}  // namespace

Player::Match Solo::match() const {
  const auto worst = std::ranges::max_element(heard, {}, &Heard::match);
  return worst != heard.end() ? worst->match : Player::Match::as_recorded;
}

bool Solo::would_accept(std::size_t step, const Heard& other) const {
  const Heard& own = heard.at(step);
  if (own.reply.answer.sqlstate != other.reply.answer.sqlstate) {
    return false;
  }
  // The catalog and the statistics show the other session itself.
  const bool is_about_the_server = std::ranges::any_of(
      form_at(step).tables, [](const NamedTable& table) { return table.name.starts_with("pg_"); });
  if (step > racer->last_write().value_or(0) || is_about_the_server ||
      (own.tables.empty() && racer->clears_for_new_rows(step))) {
    return true;
  }
  const bool is_ordered = form_at(step).is_ordered;
  return own.count() == other.count() && without_noise(own.rows, noisy[step], is_ordered) ==
                                             without_noise(other.rows, noisy[step], is_ordered);
}

std::vector<Value> Solo::column_of(std::size_t step, const Heard& answer,
                                   std::size_t column) const {
  std::vector<Value> values;
  values.reserve(answer.rows.size());
  for (const AnswerRow& row : answer.rows) {
    values.push_back(noisy.at(step).contains(column) ? blurred(row.at(column)) : row.at(column));
  }
  std::ranges::sort(values);
  return values;
}

const RowChange* Solo::change_to(const RowChange& other) const {
  const auto own =
      std::ranges::find_if(changes, [&](const RowChange& one) { return one.meets(other); });
  return own != changes.end() ? &*own : nullptr;
}

void Noise::learn(Solo& solo, const Solo* again) {
  solo.noisy.assign(solo.heard.size(), {});
  for (std::size_t step = 0; step < solo.heard.size(); ++step) {
    const Heard& first = solo.heard[step];
    for (std::size_t column = 0; column < first.tables.size(); ++column) {
      const std::uint32_t type = first.reply.answer.columns->at(column).type;
      if (type == oids::timestamp || type == oids::timestamptz ||
          (again != nullptr && solo.column_of(step, first, column) !=
                                   solo.column_of(step, again->heard.at(step), column))) {
        solo.noisy[step].insert(column);
      }
    }
  }
  ValuesByColumn second = again != nullptr ? values_written(again->changes) : ValuesByColumn{};
  for (const auto& [column, values] : values_written(solo.changes)) {
    if (again != nullptr && second[column] != values) {
      columns_.insert(column);
    }
  }
}

bool Noise::covers(const RowChange& change, std::size_t place) const {
  const Column& column = change.table->columns.at(place);
  const bool is_new = change.before.empty();
  return column.type == Column::Type::time || (is_new && column.is_filled_by_server) ||
         columns_.contains({change.table, is_new, place});
}

bool Noise::tells(const RowChange& change, std::size_t place) const {
  return change.changes(place) && (!covers(change, place) || change.before[place].has_value() !=
                                                                 change.after[place].has_value());
}

std::string Noise::print_of(const RowChange& change) const {
  const auto text_of = [](const Value& value) {
    return value ? fmt::format("{}:{}", value->size(), *value) : "null";
  };
  std::string made;
  for (std::size_t place = 0; place < change.after.size(); ++place) {
    if (change.before.empty() || tells(change, place)) {
      const Value& value = change.after[place];
      made += fmt::format(" {}={}", place, text_of(covers(change, place) ? blurred(value) : value));
    }
  }
  if (change.is_update() && made.empty()) {
    return "";
  }
  std::string print = change.table->name;
  for (const Value& value : change.before) {
    print += ' ' + text_of(value);
  }
  return print + " becomes" + made;
}

Ending Noise::ending_of(const std::vector<RowChange>& changes) const {
  Ending ending;
  for (const RowChange& change : changes) {
    ending.insert(print_of(change));
  }
  ending.erase("");
  return ending;
}

std::vector<RowChange> changes_between(const Relation& table, std::vector<std::vector<Value>> old,
                                       std::vector<std::vector<Value>> made) {
  if (table.unique_indexes.empty() && old.size() == 1 && made.size() == 1) {
    return {{&table, std::move(old.front()), std::move(made.front())}};
  }
  std::multimap<std::vector<Value>, std::vector<Value>> unpaired;
  for (std::vector<Value>& row : old) {
    std::vector<Value> key = key_in(table, row);
    unpaired.emplace(std::move(key), std::move(row));
  }
  std::vector<RowChange> changes;
  for (std::vector<Value>& row : made) {
    auto before = unpaired.extract(key_in(table, row));
    changes.push_back(
        {&table, before ? std::move(before.mapped()) : std::vector<Value>{}, std::move(row)});
  }
  for (auto& [key, row] : unpaired) {
    changes.push_back({&table, std::move(row), {}});
  }
  return changes;
}

}  // namespace unknot::tool
