#include "predict/rewind.hpp"

#include <algorithm>

#include <libpq-fe.h>

#include "footprint/wal.hpp"
#include "server/conninfo.hpp"
#include "server/seal.hpp"

namespace unknot::tool {
namespace {

constexpr const char* replay_options =
    "-c synchronous_commit=off -c statement_timeout=30s -c jit=off";

/// The last reply. Errors are let pass, since the recording had its own.
SteppedSession::Reply execute(pg_conn* connection, const std::string& sql,
                              const std::string& copy_data = {}) {
  SteppedSession::Reply reply{PQexec(connection, sql.c_str()), &PQclear};
  if (PQresultStatus(reply.get()) == PGRES_COPY_IN) {
    PQputCopyData(connection, copy_data.data(), static_cast<int>(copy_data.size()));
    PQputCopyEnd(connection, nullptr);
  }
  while (pg_result* rest = PQgetResult(connection)) {
    const bool is_copy_out = PQresultStatus(rest) == PGRES_COPY_OUT;
    PQclear(rest);
    for (char* row = nullptr; is_copy_out && PQgetCopyData(connection, &row, 0) > 0;) {
      PQfreemem(row);
    }
  }
  return reply;
}

}  // namespace

void Rewind::go_to(const StartingState& state, pg::Deadline deadline) {
  const Timeline& line = recording_.timelines.at(state.timeline);
  if (line.snapshot.empty()) {
    throw Unreplayable{line.obstacle};
  }
  if (state.history > line.history.size()) {
    throw Unreplayable{"the history before it was too long to keep"};
  }
  const bool starts_over = !base_ || timeline_ != state.timeline || history_ > state.history;
  const bool moves = starts_over || history_ != state.history;
  if (std::exchange(is_altered_, false) || starts_over ||
      (branch_ && (moves || wrapped_.script != state.wrapper || wrapped_.done > state.wrapped))) {
    stepper_.reset();
    branch_.reset();
  }
  if (starts_over) {
    Connection base{base_.emplace(server_, line.snapshot).conninfo()};
    seal_database(base);
    timeline_ = state.timeline;
    history_ = 0;
    uuids_ = {};
  }
  for (; !pg::has_passed(deadline) && history_ < state.history; ++history_) {
    const Script& script = line.history[history_];
    run(script, 0, script.statements.size(), script.commits);
  }
  if (pg::has_passed(deadline)) {
    throw Unreplayable{"the time ran out (raise --timeout)"};
  }
  restore_uuids();
  if (state.wrapper) {
    enter_wrapper(state);
    restore_uuids();
  }
}

void Rewind::alter(const std::string& sql) {
  if (sql.empty()) {
    throw Unreplayable{"nothing in the database could be changed to help it"};
  }
  if (!branch_) {
    branch_.emplace(server_, release().name());
  }
  is_altered_ = true;
  stepper().control().exec_script(sql);
}

void Rewind::restore_uuids() {
  if (uuids_.has_some_to_restore()) {
    stepper().session(0).run("SELECT pg_stat_force_next_flush()");
    uuids_.restore(stepper().control());
  }
}

std::vector<std::string> Rewind::sql_of(const Script& script) {
  std::vector<std::string> all;
  for (const auto& statement : script.statements) {
    const SqlShape& shape = *statement->shape;
    if (shape.is_unsafe || shape.words.starts({"copy"})) {
      throw Unreplayable{shape.is_unsafe ? "it reaches outside its database" : "it uses COPY"};
    }
    const bool is_left_out = statement->is_faulty() || shape.words.starts({"discard"});
    all.push_back(is_left_out ? "" : uuids_.applied_to(inliner_.sql_of(*statement)));
  }
  return all;
}

std::string Rewind::opening_of(const Script& script) {
  std::string sql;
  for (const auto& setting : *script.settings) {
    // Drivers deallocate what they prepared through the protocol, which no replay has.
    if (!setting->shape->words.starts({"deallocate", "discard"}) &&
        std::ranges::count(script.statements, setting) == 0) {
      sql += inliner_.sql_of(*setting) + "\n;";
    }
  }
  const std::string begin = script.begin.empty() ? "BEGIN" : script.begin;
  return sql.empty() ? begin : "BEGIN; " + sql + " COMMIT; " + begin;
}

Stepper& Rewind::stepper() {
  execute(connected().raw(), "ROLLBACK");
  connected().run("DISCARD ALL");
  settings_ = nullptr;
  return *stepper_;
}

const Relations& Rewind::relations() {
  connected();
  if (!relations_) {
    enable_wal_reading(stepper_->control());
    relations_.emplace(stepper_->control());
    schema_keys_ = std::make_shared<SchemaKeys>(read_schema_keys(stepper_->control(), *relations_));
  }
  return *relations_;
}

std::shared_ptr<const SchemaKeys> Rewind::schema_keys() {
  relations();
  return schema_keys_;
}

const ScratchDatabase& Rewind::release() {
  stepper_.reset();
  return database();
}

SteppedSession& Rewind::connected() {
  if (!stepper_) {
    stepper_ = std::make_unique<Stepper>(
        with_settings(database().conninfo(), {{"options", replay_options}}), 1);
    relations_.reset();
    settings_ = nullptr;
  }
  return stepper_->session(0);
}

void Rewind::enter_wrapper(const StartingState& state) {
  if (!branch_) {
    branch_.emplace(server_, release().name());
    wrapped_ = {state.wrapper, 0};
  }
  // A savepoint that is still open cannot be rolled back to after this, so start over next time.
  run(*state.wrapper, wrapped_.done, state.wrapped, true);
  const auto undoes = [](const auto& statement) {
    return statement->shape->kind == SqlShape::Kind::rollback_to;
  };
  const auto rest = std::span{state.wrapper->statements}.subspan(state.wrapped);
  wrapped_ = {std::ranges::any_of(rest, undoes) ? nullptr : state.wrapper, state.wrapped};
}

void Rewind::run(const Script& script, std::size_t from, std::size_t to, bool commits) {
  pg_conn* connection = connected().raw();
  if (settings_ != script.settings.get()) {
    stepper();
    for (const auto& setting : *script.settings) {
      run(*setting);
    }
    settings_ = script.settings.get();
  }
  const bool is_block = !script.begin.empty() || script.statements.size() > 1;
  if (is_block) {
    execute(connection, "BEGIN");
  }
  std::map<std::string, int> open_savepoints;
  for (const auto& statement : std::span{script.statements}.subspan(from, to - from)) {
    const SqlShape& shape = *statement->shape;
    open_savepoints[shape.savepoint] += shape.kind == SqlShape::Kind::savepoint ? 1 : 0;
    if (shape.savepoint.empty() || open_savepoints[shape.savepoint] > 0) {
      run(*statement);
    }
  }
  if (is_block) {
    execute(connection, commits ? "COMMIT" : "ROLLBACK");
  }
}

void Rewind::run(const Statement& statement) {
  const SqlShape& shape = *statement.shape;
  const bool lost_to_another = !statement.outcome.sqlstate.empty() && !statement.is_faulty();
  if (shape.is_unsafe || lost_to_another || shape.words.starts({"deallocate"})) {
    return;
  }
  const auto reply = execute(connected().raw(), uuids_.applied_to(inliner_.sql_of(statement)),
                             statement.outcome.copy_data);
  if (PQstatus(connected().raw()) != CONNECTION_OK) {
    base_.reset();
    throw Unreplayable{"the connection to the scratch database was lost"};
  }
  uuids_.learn(statement, reply.get());
  if (shape.kind >= SqlShape::Kind::clean_up && !shape.words.starts({"update", "delete"})) {
    relations_.reset();
  }
}

}  // namespace unknot::tool
