#include "check/saved_sequences.hpp"

#include <fmt/core.h>

namespace unknot::tool {

SavedSequences::SavedSequences(Connection& connection, const Relations& relations) {
  for (const auto& [oid, relation] : relations.all()) {
    if (relation.kind == 'S') {
      const auto [last, is_called] =
          connection.exec("SELECT last_value, is_called FROM " + relation.sql)
              .row()
              .as<std::int64_t, bool>();
      reset_sql_[relation.name] =
          fmt::format("SELECT pg_catalog.setval({}, {}, {});", oid, last, is_called);
    }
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
