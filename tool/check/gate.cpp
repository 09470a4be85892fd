#include <fmt/core.h>

#include "check/overlap.hpp"

namespace unknot::tool {
namespace {

Lock weakest_rival_of(const Lock& lock) {
  Lock rival = lock;
  for (rival.mode = 0; !rival.conflicts_with(lock);) {
    ++rival.mode;
  }
  return rival;
}

std::string gate_sql(Workspace& workspace, const Lock& lock) {
  const Lock rival = weakest_rival_of(lock);
  if (lock.kind == Lock::Kind::advisory) {
    const bool is_pair = lock.id.starts_with('(');
    return fmt::format("SELECT pg_advisory_xact_lock{}{}", rival.mode == 0 ? "_shared" : "",
                       is_pair ? lock.id : '(' + lock.id + ')');
  }
  Connection& control = workspace.stepper().control();
  const Relation& table = *workspace.relations().by_name(lock.table);
  if (lock.kind == Lock::Kind::table) {
    return fmt::format("LOCK TABLE ONLY {} IN {} MODE", table.sql, rival.mode_name());
  }
  if (lock.kind == Lock::Kind::row) {
    return fmt::format("SELECT FROM ONLY {} WHERE {} {}", table.sql,
                       describe_row(control, workspace.relations(), table, lock.id),
                       rival.mode_name());
  }
  return insert_row_sql(control, table, lock.row);
}

}  // namespace

SpecSession make_gate(Workspace& workspace, const Lock& lock) {
  workspace.prepare();
  return {.name = "gate",
          .setup = SqlBlock{.sql = "BEGIN"},
          .steps = {{"gate_shut", {.sql = gate_sql(workspace, lock)}},
                    {"gate_open", {.sql = "ROLLBACK"}}}};
}

}  // namespace unknot::tool
