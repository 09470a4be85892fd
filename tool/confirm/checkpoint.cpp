#include "confirm/checkpoint.hpp"

#include <fmt/format.h>

namespace unknot::tool {
namespace {

constexpr std::size_t most_rows_kept_in_order = 50;

constexpr std::string_view checkpoint_sql = R"(
  SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint,
         pg_snapshot_xmax(pg_current_snapshot())::xid::text)";

}  // namespace

RowCheckpoint::RowCheckpoint(Connection& keeper, Connection& wal) : keeper_(keeper), wal_(wal) {
  keeper_.exec("BEGIN ISOLATION LEVEL REPEATABLE READ");
  std::tie(position_, first_new_xid_) =
      keeper_.exec(checkpoint_sql).row().as<std::int64_t, std::string>();
}

RowCheckpoint::RowsByTable RowCheckpoint::lost_rows(Connection& control, const Catalog& catalog,
                                                    std::uint32_t database) {
  std::map<const Relation*, std::vector<std::string>> overwritten;
  for (const HeapChange& change : read_wal(wal_, position_, WalScope::every_database)) {
    const Relation* table =
        change.database == database ? catalog.by_file_node(change.file_node) : nullptr;
    if (table == nullptr || table->kind != 'r' || change.kind == HeapChange::Kind::lock) {
      continue;
    }
    std::vector<std::string>& addresses = overwritten[table];
    if (change.kind == HeapChange::Kind::update || change.kind == HeapChange::Kind::erase) {
      addresses.push_back(change.address.text());
    }
  }
  RowsByTable lost;
  for (const auto& [table, addresses] : overwritten) {
    // What a rolled-back transaction overwrote is still there.
    const FoundRows still_there = rows_at(control, *table, addresses);
    FoundRows& old = lost[table] = rows_at(keeper_, *table, addresses);
    std::erase_if(old, [&](const auto& entry) { return still_there.contains(entry.first); });
  }
  return lost;
}

std::string RowCheckpoint::is_new_sql() const {
  return fmt::format("age(xmin) <= age('{}'::xid)", first_new_xid_);
}

void RowCheckpoint::restore(Connection& control, const RowsByTable& lost,
                            const std::set<std::string>& ordered) {
  std::string sql;
  for (const auto& [table, rows] : lost) {
    FoundRows all;
    if (!rows.empty() && ordered.contains(table->bare_name)) {
      const std::string first = fmt::format("true LIMIT {}", most_rows_kept_in_order + 1);
      all = rows_in(keeper_.exec(rows_query(*table, first)), *table);
    }
    const bool rewrites_all = !all.empty() && all.size() <= most_rows_kept_in_order;
    std::vector<const RowImage*> images;
    for (const auto& [address, row] : rewrites_all ? std::as_const(all) : rows) {
      images.push_back(row.get());
    }
    sql += fmt::format("DELETE FROM ONLY {} WHERE {};", table->sql,
                       rewrites_all ? "true" : is_new_sql());
    sql += insert_rows_sql(*table, images);
  }
  keeper_.exec("ROLLBACK");
  change_quietly(control, sql);
}

}  // namespace unknot::tool
