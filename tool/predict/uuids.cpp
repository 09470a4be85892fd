#include "predict/uuids.hpp"

#include <libpq-fe.h>

#include <unknot/error.hpp>

#include "wire/conversation.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view restoring_statements_sql = R"(
  SELECT DISTINCT format(
    'UPDATE %1$s AS target SET %2$I = pair.recorded FROM unnest($1::uuid[], $2::uuid[]) AS pair(recorded, replayed)
     WHERE target.%2$I = pair.replayed RETURNING pair.recorded::text',
    coalesce(pg_partition_root(relid), relid)::regclass, attname)
  FROM pg_stat_user_tables JOIN pg_attribute ON attrelid = relid JOIN pg_class ON pg_class.oid = relid
  WHERE n_tup_ins + n_tup_upd > 0 AND relkind = 'r' AND atttypid = 'uuid'::regtype AND attgenerated = '')";

}  // namespace

void UuidChanges::learn(const Statement& recorded, const pg_result* replayed) {
  const StatementWords& words = recorded.shape->words;
  const bool generates = words.has("insert") || !words.has("from");
  auto old = recorded.outcome.uuids.begin();
  const auto end = recorded.outcome.uuids.end();
  for (int row = 0; row < PQntuples(replayed) && old != end; ++row) {
    for (int column = 0; column < PQnfields(replayed) && old != end; ++column) {
      const auto uuid = as_uuid(PQgetvalue(replayed, row, column));
      if (!uuid) {
        continue;
      }
      // A query may only have returned the same rows in another order.
      if (!restored_.contains(*uuid) && (generates || !restored_.contains(*old))) {
        changes_[*old] = *uuid;
        if (generates && *old != *uuid) {
          generated_[*old] = *uuid;
        }
      }
      ++old;
    }
  }
}

std::string UuidChanges::applied_to(std::string sql) const {
  constexpr std::size_t before_dash = 8;
  constexpr std::size_t length = 36;
  for (auto dash = sql.find('-', before_dash); !changes_.empty() && dash != std::string::npos;
       dash = sql.find('-', dash + 1)) {
    const auto change = changes_.find(std::string_view{sql}.substr(dash - before_dash, length));
    if (change != changes_.end()) {
      sql.replace(dash - before_dash, length, change->second);
    }
  }
  return sql;
}

void UuidChanges::restore(Connection& connection) {
  std::vector<std::string> recorded;
  std::vector<std::string> replayed;
  for (const auto& [old, replacement] : std::exchange(generated_, {})) {
    recorded.push_back(old);
    replayed.push_back(replacement);
  }
  std::set<std::string> found;
  try {
    // No trigger may fire, and no foreign key be checked halfway.
    connection.exec_script("BEGIN; SET LOCAL session_replication_role = replica");
    for (const std::string& sql : connection.exec(restoring_statements_sql).column<std::string>()) {
      for (std::string& uuid : connection.exec(sql, recorded, replayed).column<std::string>()) {
        found.insert(std::move(uuid));
      }
    }
    connection.exec("COMMIT");
  } catch (const Error&) {
    connection.exec("ROLLBACK");
    return;
  }
  for (const std::string& uuid : found) {
    changes_.erase(uuid);
    restored_.insert(uuid);
  }
}

}  // namespace unknot::tool
