#include "check/gate.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace unknot::tool {
namespace {

std::vector<std::string> key_gate_sql(Connection& control, const Relation& table, const Lock& key) {
  // With no triggers, so that neither a foreign key nor the user's code has a say.
  const std::string unchecked = "SET LOCAL session_replication_role = replica; ";
  const std::string insert = insert_row_sql(control, table, key.row);
  if (key.id.empty()) {
    return {insert, unchecked + insert};
  }
  const std::string erase = fmt::format("DELETE FROM ONLY {} WHERE {}", table.sql, key.id);
  if (!key.existing_row.empty()) {
    return {unchecked + erase};
  }
  return {insert, unchecked + erase + "; " + insert};
}

std::vector<std::string> gate_sql(Workspace& workspace, const Lock& lock) {
  const LockMode rival = weakest_rival_of(lock.mode);
  if (lock.kind == Lock::Kind::advisory) {
    const bool is_pair = lock.id.starts_with('(');
    return {fmt::format("SELECT pg_advisory_xact_lock{}{}",
                        rival == LockMode{AdvisoryLock::shared} ? "_shared" : "",
                        is_pair ? lock.id : '(' + lock.id + ')')};
  }
  Connection& control = workspace.stepper().control();
  const Relation& table = *workspace.catalog().by_name(lock.table);
  if (lock.kind == Lock::Kind::table) {
    // LOCK TABLE is refused on a materialized view or a sequence.
    return {fmt::format("LOCK TABLE ONLY {} IN {} MODE", table.sql, name_of(rival)),
            fmt::format("ALTER TABLE ONLY {} OWNER TO CURRENT_USER", table.sql)};
  }
  if (lock.kind == Lock::Kind::row) {
    return {fmt::format("SELECT FROM ONLY {} WHERE {} {}", table.sql,
                        describe_row(control, table, lock.id), name_of(rival))};
  }
  return key_gate_sql(control, table, lock);
}

}  // namespace

std::vector<SpecSession> gates_before(Workspace& workspace, const Lock& lock) {
  workspace.prepare();
  std::vector<SpecSession> gates;
  for (const std::string& sql : gate_sql(workspace, lock)) {
    gates.push_back({.name = "gate",
                     .setup = SqlBlock{.sql = "BEGIN"},
                     .steps = {{"gate_shut", {.sql = sql}}, {"gate_open", {.sql = "ROLLBACK"}}}});
  }
  return gates;
}

bool gate_only_delayed(Workspace& workspace, const Sessions& sessions,
                       const std::vector<std::vector<Footprint>>& alone, const Run& run) {
  const std::size_t gate = sessions.size() - 1;
  if (std::ranges::count(run.cycle, gate) > 0 || run.deadlock.value().action.session == gate) {
    return false;
  }
  const auto meets_gate = [&](const Lock& lock) {
    return std::ranges::any_of(alone[gate].at(1).locks,
                               [&](const Lock& held) { return held.conflicts_with(lock); });
  };
  // A statement that does not wait for the gate goes another way instead.
  std::vector<std::size_t> taken(sessions.size());
  return std::ranges::none_of(run.schedule, [&](std::size_t session) {
    const std::size_t action = ++taken[session];
    return session != gate && taken[gate] == 1 &&
           workspace.functions().hidden_in(block_of(sessions[session], action).sql).never_waits &&
           std::ranges::any_of(alone[session].at(action).locks, meets_gate);
  });
}

}  // namespace unknot::tool
