#include "predict/easing.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

constexpr std::string_view drop_checks_sql = R"(
  SELECT coalesce(string_agg(format('ALTER TABLE %s DROP CONSTRAINT %I;', conrelid::regclass, conname), ''), '')
  FROM pg_constraint WHERE contype = 'c' AND coninhcount = 0 AND conrelid = ANY ($1::oid[]))";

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
        inserts += insert_row_sql(connection, *table, row.whole) + " ON CONFLICT DO NOTHING;";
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
