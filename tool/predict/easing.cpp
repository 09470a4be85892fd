#include "predict/easing.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view drop_checks_sql = R"(
  SELECT coalesce(string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname), ''), '')
  FROM pg_constraint WHERE contype = 'c' AND coninhcount = 0 AND conrelid = ANY ($1::oid[]))";

std::string insert_sql(Connection& connection, const Relation& table, const RowValues& row) {
  return fmt::format(
      "INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM (SELECT ({2}::{0}).*) AS own "
      "ON CONFLICT DO NOTHING;",
      table.sql, insertable_columns(connection, table), sql_literal(row.whole));
}

}  // namespace

std::string easing_sql(const Cycle& cycle, std::size_t host, Connection& connection,
                       const Relations& relations) {
  const Specimen& hosting = *cycle.parties[host].specimen;
  std::string inserts;
  std::vector<std::uint32_t> written;
  for (const CycleParty& party : cycle.parties) {
    const Specimen& guest = *party.specimen;
    for (const auto& [name, row] : guest.rows) {
      const Relation* table = relations.by_name(name.first);
      const std::string& root = guest.schema->at(name.first).root;
      if (table != nullptr && &guest != &hosting && !row.whole.empty() &&
          std::ranges::count(hosting.keyed, root, &KeyedLock::table) == 0) {
        inserts += insert_sql(connection, *table, row);
      }
    }
    for (const Footprint& step : guest.steps) {
      for (const std::string& name : step.written) {
        if (const Relation* table = relations.by_name(guest.schema->at(name).root)) {
          written.push_back(table->oid);
        }
      }
    }
  }
  // A replica checks no foreign key and fires no trigger.
  const auto checks = connection.exec(drop_checks_sql, written).value<std::string>();
  return inserts.empty() ? checks
                         : checks + "SET LOCAL session_replication_role = replica;" + inserts;
}

}  // namespace unknot::tool
