#include "log/table_names.hpp"

#include <map>
#include <memory>

#include <fmt/core.h>

#include <unknot/connection.hpp>

#include "server/conninfo.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t most_cached_names = 100'000;

constexpr std::string_view database_sql = R"(
  SELECT datname::text FROM pg_catalog.pg_database
  WHERE oid::bigint = $1 OR ($1 = 0 AND datname = current_database()))";

constexpr std::string_view table_sql = R"(
  SELECT CASE nspname WHEN 'public' THEN '' ELSE nspname || '.' END || relname
  FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace ON pg_namespace.oid = relnamespace
  WHERE pg_class.oid = $1::bigint::oid)";

class TableNames {
 public:
  explicit TableNames(std::string conninfo) : conninfo_(std::move(conninfo)), first_(conninfo_) {}

  std::string name_of(std::uint32_t database, std::uint32_t table) {
    if (names_.size() == most_cached_names) {
      names_.clear();
    }
    std::string& name = names_[{database, table}];
    if (name.empty()) {
      name = look_up(database, table).value_or(unnamed_table(database, table));
    }
    return name;
  }

 private:
  std::optional<std::string> look_up(std::uint32_t database, std::uint32_t table) {
    const auto [entry, is_new] = connections_.try_emplace(database);
    std::optional<Connection>& connection = entry->second;
    try {
      if (is_new) {
        for (const Row row : first_.exec(database_sql, std::int64_t{database})) {
          connection.emplace(with_settings(conninfo_, {{"dbname", row.get<std::string>(0)}}));
        }
      }
    } catch (const ConnectionFailed&) {
      return std::nullopt;  // this role is not let in there
    }
    if (!connection) {
      return std::nullopt;
    }
    const Result found = connection->exec(table_sql, std::int64_t{table});
    return found.empty() ? std::nullopt : std::optional{found.value<std::string>()};
  }

  std::string conninfo_;
  Connection first_;
  std::map<std::uint32_t, std::optional<Connection>> connections_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> names_;
};

}  // namespace

std::string unnamed_table(std::uint32_t /*database*/, std::uint32_t table) {
  return fmt::format("OID {}", table);
}

TableNamer table_namer(const std::string& conninfo) {
  return
      [names = std::make_shared<TableNames>(conninfo)](
          std::uint32_t database, std::uint32_t table) { return names->name_of(database, table); };
}

}  // namespace unknot::tool::logs
