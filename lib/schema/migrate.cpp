#include <fmt/core.h>

#include <unknot/migrate.hpp>
#include <unknot/transact.hpp>

#include "schema/versions.hpp"

namespace unknot {
namespace {

// The two integers spell "unkn" and "ot".
constexpr std::string_view lock_sql = "SELECT pg_catalog.pg_advisory_xact_lock(1970170734, 28532)";

// Reads the catalogs themselves: to_regclass() may answer from before the wait for the lock.
constexpr std::string_view inspect_sql = R"(
  SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'unknot'),
         EXISTS (SELECT FROM pg_catalog.pg_tables
                 WHERE schemaname = 'unknot' AND tablename = 'migrations'))";

Migration upgrade(Transaction& tx, std::source_location where) {
  const auto& versions = detail::schema_versions();
  const int newest = static_cast<int>(versions.size());

  tx.exec({lock_sql, where});
  const auto [has_schema, has_versions] = tx.exec({inspect_sql, where}).row().as<bool, bool>();
  const Sql read_version{"SELECT coalesce(max(version), 0) FROM unknot.migrations", where};
  const int found = has_versions ? tx.exec(read_version).value<int>() : 0;
  if (found > newest) {
    throw SchemaMismatch{
        {.message = fmt::format("the unknot schema is at version {}, newer than this release's {}",
                                found, newest),
         .hint = "Upgrade unknot. Nothing was changed.",
         .where = where}};
  }

  Batch changes;
  if (!has_schema) {  // IF NOT EXISTS would demand the right to create it even so
    changes.add({"CREATE SCHEMA unknot", where});
  }
  for (int version = found + 1; version <= newest; ++version) {
    for (const std::string_view statement : versions[static_cast<std::size_t>(version - 1)]) {
      changes.add({statement, where});
    }
    changes.add({"INSERT INTO unknot.migrations (version) VALUES ($1)", where}, version);
  }
  tx.exec(changes);
  return {.from_version = found, .to_version = newest};
}

}  // namespace

Migration migrate(Pool& pool, std::source_location where) {
  // At a higher level the snapshot would date from before the wait for the lock.
  const TransactOptions options{.name = "migrate", .isolation = Isolation::read_committed};
  return transact(pool, options, [&](Transaction& tx) { return upgrade(tx, where); }, where);
}

}  // namespace unknot
