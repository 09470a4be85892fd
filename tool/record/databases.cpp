#include "record/databases.hpp"

#include <algorithm>

#include "record/dump.hpp"
#include "server/conninfo.hpp"
#include "server/seal.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t max_snapshots = 100;
constexpr std::int64_t max_snapshot_bytes = 2'000'000'000;

constexpr std::string_view size_and_use_sql = R"(
  SELECT pg_catalog.pg_database_size($1::oid), EXISTS (
    SELECT FROM pg_catalog.pg_stat_activity WHERE datid = $1::oid AND backend_type = 'client backend'))";

/// A materialized view of foreign data stays unfilled, so whatever reads it is not replayed.
void load_dump(const std::string& conninfo, const std::vector<SqlBlock>& dump) {
  Connection copy{conninfo};
  seal_database(copy);
  for (const SqlBlock& block : dump) {
    try {
      copy.exec_script(block.sql);
    } catch (const Error& error) {
      if (!is_stopped_by_seal(error.fields())) {
        throw;
      }
    }
  }
}

}  // namespace

std::optional<RecordedClient> Databases::open(Connection& side, const std::string& name) {
  const Result found = side.exec(
      "SELECT oid FROM pg_catalog.pg_database WHERE datname::text = $1 AND datallowconn", name);
  if (found.empty()) {
    return std::nullopt;
  }
  const auto oid = found.value<std::uint32_t>();
  const std::scoped_lock lock{mutex_};
  Entry* entry = find(oid);
  if (entry == nullptr) {
    entry = &entries_.emplace_back();
    entry->oid = oid;
    entry->name = name;
    take_snapshot(side, *entry);
    Connection connection{with_settings(server_, {{"dbname", name}})};
    catalog_.learn(connection, oid);
  }
  entry->name = name;
  const auto place = std::ranges::find(entries_, oid, &Entry::oid) - entries_.begin();
  return RecordedClient{.database = oid, .timeline = static_cast<std::size_t>(place)};
}

void Databases::refresh(std::uint32_t database) {
  std::unique_lock lock{mutex_};
  const std::string name = find(database)->name;
  lock.unlock();
  try {
    Connection connection{with_settings(server_, {{"dbname", name}})};
    connection.exec("SET lock_timeout = '1s'");
    catalog_.learn(connection, database);
  } catch (const Error&) {
    return;  // it has been dropped, and what is known of it stands
  }
}

bool Databases::is_recorded(std::uint32_t database) {
  return catalog_.by_oid(database, 0) != nullptr;
}

void Databases::describe(std::vector<Timeline>& timelines) {
  const std::scoped_lock lock{mutex_};
  timelines.resize(entries_.size());
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    const Entry& entry = entries_[index];
    timelines[index].snapshot = entry.obstacle.empty() ? entry.snapshot.value().name() : "";
    timelines[index].obstacle = entry.obstacle;
  }
}

void Databases::take_snapshot(Connection& side, Entry& entry) {
  const auto [bytes, is_in_use] =
      side.exec(size_and_use_sql, entry.oid).row().as<std::int64_t, bool>();
  if (entries_.size() > max_snapshots || bytes > max_snapshot_bytes) {
    entry.obstacle = "only the first 100 databases, of up to 2 GB, are copied";
    return;
  }
  try {
    // PostgreSQL copies no database that has sessions.
    entry.snapshot.emplace(server_, is_in_use ? "template0" : entry.name);
    if (is_in_use) {
      load_dump(entry.snapshot->conninfo(),
                dump_database(with_settings(server_, {{"dbname", entry.name}})));
    }
  } catch (const std::exception& error) {
    entry.obstacle = "the database " + entry.name + " could not be copied (" + error.what() + ")";
  }
}

Databases::Entry* Databases::find(std::uint32_t database) {
  const auto found = std::ranges::find(entries_, database, &Entry::oid);
  return found != entries_.end() ? &*found : nullptr;
}

}  // namespace unknot::tool
