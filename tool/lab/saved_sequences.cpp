#include "lab/saved_sequences.hpp"

#include <fmt/core.h>

namespace unknot::tool {

SavedSequences::SavedSequences(Connection& connection, const Catalog& catalog) {
  Batch questions;
  std::vector<const Relation*> sequences;
  for (const auto& [oid, relation] : catalog.all()) {
    if (relation.kind == 'S') {
      questions.add("SELECT last_value, is_called FROM " + relation.sql);
      sequences.push_back(&relation);
    }
  }
  auto sequence = sequences.begin();
  for (const Result& state :
       sequences.empty() ? std::vector<Result>{} : connection.exec(questions)) {
    const auto [last, is_called] = state.row().as<std::int64_t, bool>();
    reset_sql_[(*sequence)->name] =
        fmt::format("SELECT pg_catalog.setval({}, {}, {});", (*sequence)->oid, last, is_called);
    ++sequence;
  }
}

void SavedSequences::restore(Connection& connection, const Tables& names) const {
  std::string sql;
  for (const std::string& name : names) {
    if (const auto reset = reset_sql_.find(name); reset != reset_sql_.end()) {
      sql += reset->second;
    }
  }
  if (!sql.empty()) {
    connection.exec_script(sql);
  }
}

void SavedSequences::restore_all(Connection& connection) const {
  Tables names;
  for (const auto& [name, sql] : reset_sql_) {
    names.insert(name);
  }
  restore(connection, names);
}

}  // namespace unknot::tool
