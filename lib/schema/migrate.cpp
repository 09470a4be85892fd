#include <algorithm>

#include <fmt/core.h>

#include <unknot/migrate.hpp>
#include <unknot/transact.hpp>

#include "schema/online_upgrade.hpp"
#include "schema/versions.hpp"

namespace unknot {
namespace {

// Reads the catalogs themselves: to_regclass() may answer from before the wait for the lock.
constexpr std::string_view inspect_sql = R"(
  SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'unknot'),
         EXISTS (SELECT FROM pg_catalog.pg_tables
                 WHERE schemaname = 'unknot' AND tablename = 'migrations'),
         EXISTS (SELECT FROM pg_catalog.pg_tables
                 WHERE schemaname = 'unknot' AND tablename = 'additions'))";

constexpr std::string_view last_addition_sql =
    "SELECT coalesce(max(version), 0) FROM unknot.additions WHERE finished_at IS NOT NULL";

/// Applies the versions before the additions. Returns the version that it found.
int upgrade(Transaction& tx, std::source_location where) {
  const auto& versions = detail::schema_versions();
  const int newest = static_cast<int>(versions.size());

  tx.exec({detail::migration_lock_sql, where});
  const auto [has_schema, has_versions, has_additions] =
      tx.exec({inspect_sql, where}).row().as<bool, bool, bool>();
  const Sql read_version{"SELECT coalesce(max(version), 0) FROM unknot.migrations", where};
  const int found = has_versions ? tx.exec(read_version).value<int>() : 0;
  if (found > newest) {
    throw SchemaMismatch{
        {.message = fmt::format("the unknot schema is at version {}, which this release cannot use",
                                found),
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
  return std::max(found, has_additions ? tx.exec({last_addition_sql, where}).value<int>() : 0);
}

}  // namespace

Migration migrate(Pool& pool, std::source_location where) {
  // At a higher level the snapshot would date from before the wait for the lock.
  const TransactOptions options{.name = "migrate", .isolation = Isolation::read_committed};
  const int found =
      transact(pool, options, [&](Transaction& tx) { return upgrade(tx, where); }, where);
  Migration migration{.from_version = found, .to_version = found};
  for (const detail::Addition& addition : detail::schema_additions()) {
    if (addition.version > found) {
      detail::upgrade_online(pool, addition, where);
      migration.to_version = addition.version;
    }
  }
  return migration;
}

}  // namespace unknot
