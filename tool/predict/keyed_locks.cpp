#include "predict/keyed_locks.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "footprint/ranks.hpp"
#include "sql/constants.hpp"

namespace unknot::tool {
namespace {

using KeyedKind = KeyedLock::Kind;

/// Each becomes a column, named by its position.
void add_columns(std::string_view sql, std::string_view prefix, RowValues& values) {
  std::size_t position = 0;
  for (const std::string& constant : constants_in(sql)) {
    values.columns[fmt::format("{} {}", prefix, position++)] = constant;
  }
}

bool has_all_values(const std::vector<std::string>& constants, const RowValues& row,
                    const Columns& key) {
  return std::ranges::all_of(key, [&](const std::string& column) {
    const auto value = row.columns.find(column);
    return value != row.columns.end() && std::ranges::count(constants, value->second) > 0;
  });
}

/// As 7 ends "account:7", but not "account:17".
bool ends_with_key(std::string_view text, std::string_view key) {
  if (key.empty() || !text.ends_with(key)) {
    return false;
  }
  text.remove_suffix(key.size());
  return text.empty() || std::isdigit(static_cast<unsigned char>(text.back())) == 0;
}

class KeyReader {
 public:
  explicit KeyReader(const Specimen& specimen) : specimen_(specimen), ranks_(specimen.steps) {}

  std::vector<KeyedLock> read() {
    for (std::size_t step = 0; step < specimen_.steps.size(); ++step) {
      for (std::size_t index = 0; index < specimen_.steps[step].locks.size(); ++index) {
        add({step, index});
      }
    }
    read_advisory_statements();
    std::erase_if(keyed_, [&](const KeyedLock& one) {
      return specimen_.variation.own_tables.contains(one.table);
    });
    return std::move(keyed_);
  }

 private:
  void add(LockPlace place) {
    const Lock& lock = specimen_.at(place);
    if (lock.kind == Lock::Kind::table) {
      return;
    }
    const bool has_schema = specimen_.schema && !lock.table.empty();
    KeyedLock keyed{.place = place,
                    .table = has_schema ? specimen_.schema->at(lock.table).root : lock.table,
                    .id = lock.table + ' ' + lock.id,
                    .modes = lock.modes(),
                    .from_lowest = ranks_.from_lowest(lock)};
    keyed.family = keyed.table;
    if (lock.kind == Lock::Kind::row) {
      const auto row = specimen_.rows.find({lock.table, lock.id});
      keyed.values = row != specimen_.rows.end() ? row->second : RowValues{};
      keyed_.push_back(std::move(keyed));
    } else if (lock.kind == Lock::Kind::advisory) {
      keyed.kind = KeyedKind::advisory;
      keyed.values = {.columns = {{"source", "code"}, {"key", constants_in(lock.id).back()}},
                      .key_columns = {"source", "key"},
                      .numeric_columns = {"key"}};
      add_columns(lock.id, "part", keyed.values);
      keyed_.push_back(std::move(keyed));
    } else if (specimen_.variation.shares_keys) {
      add_if_upserted(std::move(keyed), lock);
    }
  }

  /// The code expects such a key to be in use already, unlike that of a plain insert.
  void add_if_upserted(KeyedLock keyed, const Lock& lock) {
    const std::string_view sql = specimen_.sql_at(keyed.place.step);
    const StatementWords words{sql};
    keyed.kind = KeyedKind::upserted_key;
    keyed.values = values_in_label(lock.id);
    const Columns& key = keyed.values.key_columns;
    const bool has_target = !words.has("on conflict do");
    const bool is_target = words.has(fmt::format("on conflict {}", fmt::join(key, " "))) ||
                           words.has("on constraint " + lock.index);
    const bool repeats_row = !keyed_.empty() && keyed_.back().place.step == keyed.place.step &&
                             specimen_.at(keyed_.back().place).position == lock.position;
    if (key.empty() || repeats_row || (has_target && !is_target) ||
        !has_all_values(constants_in(sql), keyed.values, key)) {
      return;
    }
    if (words.has("do update")) {
      keyed.modes = detail::modes_of(RowLock::no_key_update);
    } else {
      keyed.family += " keys";  // it would not lock a row that exists
    }
    keyed_.push_back(std::move(keyed));
  }

  void read_advisory_statements() {
    std::map<std::size_t, int> locks_in_step;
    for (const KeyedLock& one : keyed_) {
      locks_in_step[one.place.step] += one.kind == KeyedKind::advisory ? 1 : 0;
    }
    for (KeyedLock& one : keyed_) {
      const std::string_view sql = specimen_.sql_at(one.place.step);
      if (one.kind == KeyedKind::advisory && locks_in_step[one.place.step] == 1 &&
          StatementWords{sql}.has_part("advisory")) {
        add_columns(sql, "argument", one.values);
        link_to_row(one, constants_in(sql));
      }
    }
  }

  /// Then it is ranked by the row's key, which a hash would hide.
  void link_to_row(KeyedLock& advisory, std::vector<std::string> arguments) const {
    for (const auto& [name, row] : specimen_.rows) {
      const std::string key = row.key_columns.empty() ? "" : row.columns.at(row.key_columns.back());
      if (!arguments.empty() && ends_with_key(arguments.back(), key)) {
        arguments.back().resize(arguments.back().size() - key.size());
        advisory.recipe =
            fmt::format("{} {}", normalised_sql(specimen_.sql_at(advisory.place.step)),
                        fmt::join(arguments, ","));
        advisory.values.columns["source"] = "row";
        advisory.values.columns["key"] = key;
        if (!row.numeric_columns.contains(row.key_columns.back())) {
          advisory.values.numeric_columns.clear();
        }
        return;
      }
    }
  }

  const Specimen& specimen_;
  RowRanks ranks_;
  std::vector<KeyedLock> keyed_;
};

}  // namespace

std::vector<KeyedLock> keyed_locks_of(const Specimen& specimen) {
  return KeyReader{specimen}.read();
}

Runs runs_in(const std::vector<KeyedLock>& locks) {
  Runs runs;
  std::set<std::string> seen;
  for (const KeyedLock& one : locks) {
    if (one.is_exclusive() && one.kind != KeyedKind::advisory && seen.insert(one.id).second) {
      runs[one.family].push_back(&one);
    }
  }
  return runs;
}

std::vector<Columns> keys_naming(const KeyRun& run, const Specimen& specimen) {
  std::vector<Columns> keys = specimen.schema->at(run.front()->table).unique;
  std::map<std::size_t, std::vector<std::string>> constants;  // by step
  for (const KeyedLock* one : run) {
    const auto [of_step, is_new] = constants.try_emplace(one->place.step);
    if (is_new) {
      of_step->second = constants_in(specimen.sql_at(one->place.step));
    }
    const std::vector<std::string>& written = of_step->second;
    std::erase_if(keys,
                  [&](const Columns& key) { return !has_all_values(written, one->values, key); });
  }
  return keys;
}

RowValues values_in_label(const std::string& label) {
  RowValues values;
  std::string name;
  std::optional<std::string> sign;  // set between an equals sign and its value
  for (const SqlToken& token : scan_sql(label).tokens) {
    const bool is_number = token.kind == SqlToken::Kind::number;
    if (sign && (is_number || token.kind == SqlToken::Kind::string)) {
      values.key_columns.push_back(name);
      values.columns[name] = *sign + value_of_constant(token);
      if (is_number) {
        values.numeric_columns.insert(name);
      }
    } else if (token.kind == SqlToken::Kind::word) {
      name = token.word();
    }
    if (token.text == "=" || (sign && token.text == "-")) {
      sign = token.text == "-" ? "-" : "";
    } else {
      sign.reset();
    }
  }
  return values;
}

}  // namespace unknot::tool
