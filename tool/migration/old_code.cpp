#include "migration/old_code.hpp"

#include <algorithm>

#include "lab/server_locks.hpp"
#include "model/ids.hpp"
#include "stall/stalls.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_runs_looked_at = 1'000;
constexpr std::size_t most_runs_tried = 20;

/// Picks the runs of one statement whose values a new type or constraint may refuse.
class Novelty {
 public:
  bool is_shown_by(const Statement& statement) {
    ++runs_;
    if (runs_ > most_runs_looked_at || (runs_ > 1 && statement.form->assigned.empty())) {
      return false;
    }
    const std::vector<Value> values = values_of(statement, literals_in(*statement.sql));
    bool is_extreme = runs_ == 1;
    bool is_new = false;
    for (std::size_t at = 0; at < std::min(values.size(), statement.form->slots.size()); ++at) {
      if (statement.form->slots[at].use != Slot::Use::stores) {
        continue;
      }
      const std::string text = values[at].value_or("");
      const bool is_longest = text.size() > longest_[at];
      longest_[at] = std::max(longest_[at], text.size());
      is_extreme = shapes_.emplace(at, values[at].has_value(), text.starts_with('-')).second ||
                   is_longest || is_extreme;
      is_new = (tried_ < most_runs_tried && values_.emplace(at, text).second) || is_new;
    }
    tried_ += is_extreme || is_new ? 1U : 0U;
    return is_extreme || is_new;
  }

 private:
  std::size_t runs_ = 0;
  std::size_t tried_ = 0;
  std::map<std::size_t, std::size_t> longest_;
  std::set<std::tuple<std::size_t, bool, bool>> shapes_;
  std::set<std::pair<std::size_t, std::string>> values_;
};

bool can_be_rerun(const Statement& statement) {
  const SqlForm& form = *statement.form;
  return !form.is_control() && !form.is_unsafe && !form.changes_tables &&
         statement.answer.sqlstate.empty();
}

/// A lone INSERT is taken for seed data only where more of the schema is made straight after it.
std::vector<const Unit*> units_of_the_application(const Workload& workload) {
  std::vector<const Unit*> units;
  std::size_t settled = 0;  // those after these are inserts since the last definition
  bool follows_a_definition = false;
  for (const Unit& unit : workload.units) {
    const auto has = [&](const auto& is_such) {
      return std::ranges::any_of(unit.steps,
                                 [&](const Statement* step) { return is_such(*step->form); });
    };
    const bool only_inserts = !has([](const SqlForm& form) {
      return !form.is_control() && form.kind != SqlForm::Kind::insert;
    });
    if (has([](const SqlForm& form) { return form.kind == SqlForm::Kind::definition; })) {
      const bool makes_more =
          has([](const SqlForm& form) { return !form.reduced.starts_with("Drop"); });
      units.resize(makes_more ? settled : units.size());
      follows_a_definition = true;
    } else if (unit.role == Role::application ||
               (only_inserts && unit.transaction->application != "pg_restore")) {
      units.push_back(&unit);
      follows_a_definition = follows_a_definition && only_inserts;
    }
    settled = follows_a_definition && only_inserts ? settled : units.size();
  }
  return units;
}

/// It leaves the transaction open.
std::optional<Error::Fields> rerun(SteppedSession& session, const std::string& opening,
                                   const std::string& sql, const Statement& statement,
                                   pg::Deadline deadline) {
  if (pg::has_passed(deadline)) {
    throw DeadlinePassed{};
  }
  session.start(opening + sql + "\n;" + in_place_of_commit, &statement.copy_data);
  return first_error({last_reply(session)});
}

}  // namespace

OldCode::OldCode(Stage& stage, const Workload& workload)
    : workload_(workload), deadline_(stage.deadline()) {
  std::map<std::pair<const SqlForm*, std::string>, Novelty> kinds;
  for (const Unit& unit : workload.units) {
    for (const Statement* step : unit.steps) {
      deletes_rows_ = deletes_rows_ || step->form->kind == SqlForm::Kind::erase ||
                      step->form->kind == SqlForm::Kind::emptying || unit.moment.statement > 0;
    }
  }
  for (const Unit* unit : units_of_the_application(workload)) {
    for (const Statement* step : unit->steps) {
      if (can_be_rerun(*step) &&
          kinds[{step->form.get(), workload.relays.site_of(*step).place()}].is_shown_by(*step)) {
        add(stage, *unit, *step);
      }
    }
  }
}

void OldCode::add(Stage& stage, const Unit& unit, const Statement& statement) {
  Stepper& stepper = stage.stepper();
  SteppedSession& session = stepper.session(0);
  const SqlForm& form = *statement.form;
  Sample& sample = samples_.emplace_back(
      Sample{&statement, stage.opening_of(unit),
             stage.inliner().sql_of(statement, stage.inliner().values_in(statement, session),
                                    stepper.control())});
  if (const auto error = rerun(session, sample.opening, sample.sql, statement, deadline_)) {
    sample.sqlstate = error->sqlstate;
  }
  const ServerLocks held = read_server_locks(stepper, *stage.catalog(), {session.pid()});
  for (const Lock& lock : held.processes.front().locks) {
    if (const auto* mode = std::get_if<TableLock>(&lock.mode)) {
      sample.locks.emplace(lock.table, *mode);
    }
  }
  reset_session(session);
  // A statement that failed has let go of its locks.
  for (const NamedTable& name : sample.locks.empty() ? form.tables : std::vector<NamedTable>{}) {
    for (const Relation* table : stage.catalog()->in_any_schema(name.name)) {
      sample.locks.emplace(
          table->name, name == form.target ? TableLock::row_exclusive : TableLock::access_share);
    }
  }
}

std::vector<const Statement*> OldCode::blocked_by(const MigrationLock& lock) const {
  std::vector<const Statement*> blocked;
  std::set<std::pair<std::size_t, std::string>> kinds;
  for (const Sample& sample : samples_) {
    const SqlForm& form = *sample.statement->form;
    const auto conflicts = [&](const std::pair<std::string, TableLock>& own) {
      const bool wants_old_rows = own.second >= TableLock::row_share &&
                                  (form.kind != SqlForm::Kind::insert || form.upserts);
      return own.first == lock.table &&
             (lock.is_on_rows
                  ? wants_old_rows
                  : detail::modes_of(lock.mode).conflicts_with(detail::modes_of(own.second)));
    };
    if (std::ranges::any_of(sample.locks, conflicts) &&
        kinds.emplace(form.hash, workload_.relays.site_of(*sample.statement).place()).second) {
      blocked.push_back(sample.statement);
    }
  }
  return blocked;
}

/// The rows are not those that it ran on: its own earlier row is there, and others may be gone.
bool OldCode::may_come_from_the_rerun(const Sample& sample, const std::string& sqlstate) const {
  return sqlstate == "23505" || sqlstate == "23P01" || (sqlstate == "23503" && deletes_rows_) ||
         (sqlstate == "23514" && !sample.statement->form->computed.empty());
}

std::vector<Hazard> OldCode::broken_in(const std::string& conninfo) const {
  SteppedSession session{conninfo};
  std::vector<Hazard> hazards;
  for (const Sample& sample : samples_) {
    const auto error = rerun(session, sample.opening, sample.sql, *sample.statement, deadline_);
    reset_session(session);
    if (!error || error->sqlstate == sample.sqlstate || sample.sqlstate.starts_with("42") ||
        may_come_from_the_rerun(sample, error->sqlstate)) {
      continue;
    }
    const std::string id =
        stable_id({"breaks " + error->sqlstate + ' ' + sample.statement->form->signature});
    if (std::ranges::count(hazards, id, &Hazard::id) == 0) {
      hazards.push_back({.kind = Hazard::Kind::breaks,
                         .id = id,
                         .broken = sited(*sample.statement, workload_),
                         .error = error->message + " (SQLSTATE " + error->sqlstate + ')'});
    }
  }
  return hazards;
}

}  // namespace unknot::tool
