#include "confirm/profiler.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <libpq-fe.h>

#include "access.hpp"
#include "confirm/clean_up.hpp"
#include "confirm/neighbourhood.hpp"
#include "confirm/rows.hpp"
#include "lab/server_locks.hpp"
#include "observe/row_identities.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_row_locks = 100'000;

bool is_plain_read(const Statement& statement) {
  return statement.form->kind == SqlForm::Kind::read && !statement.may_have_written;
}

class Profiler {
 public:
  Profiler(Stage& stage, const Sample& sample, const Workload& workload)
      : stage_(stage),
        workload_(workload),
        unit_(*sample.unit),
        stepper_(stage.stepper()),
        session_(stepper_.session(0)),
        catalog_(*stage.catalog()),
        profile_{.unit = &unit_,
                 .moment = sample.moment,
                 .catalog = stage.catalog(),
                 .is_replayed = true} {}

  Profiled run() {
    const SavedSequences sequences{stepper_.control(), catalog_};
    const auto clean_up = [&] {
      reset_session(session_);
      sequences.restore(stepper_.control(), tables_locked_);
    };
    try {
      read_script();
      run_steps();
      read_changes();
      read_new_keys();
    } catch (const ConnectionLost&) {
      throw;
    } catch (const Error& error) {
      clean_up();
      throw Unreplayable{error.message()};
    }
    const bool is_set_up = PQtransactionStatus(session_.raw()) == PQTRANS_INTRANS &&
                           has_cleaned_up(session_, profile_, row_effects(), workload_);
    clean_up();
    add_row_locks();
    settle_locks(profile_);
    return {std::move(profile_), is_set_up, events_.size() == most_row_locks};
  }

 private:
  struct Event {
    std::size_t step;
    const Relation* table;
    HeapChange change;
    RowIdentity row;
  };

  /// Names are looked up as they are once the unit has chosen its schemas.
  void read_script() {
    std::string sql = stage_.opening_of(unit_);
    for (const Statement* step : unit_.steps) {
      if (step->form->kind == SqlForm::Kind::setting ||
          step->form->kind == SqlForm::Kind::local_setting) {
        sql += step->form->name == "search_path" || !step->form->functions.empty()
                   ? sql_with_values(*step) + "\n;"
                   : "";
      }
    }
    const Row path =
        ask_in(session_,
               sql + "SELECT current_schemas(false)::text[], current_setting('search_path')")
            .row();
    search_path_ = path.get<std::string>(1);
    schemas_ = path.get<std::vector<std::string>>(0);
    for (const Statement* step : unit_.steps) {
      if (step->form->is_unsafe) {
        throw Unreplayable{"it reaches outside its database"};
      }
      std::vector<Value> values = stage_.inliner().values_in(*step, session_);
      profile_.steps.push_back(
          {step, constants_of(*step->form, std::move(values), catalog_, schemas_), step->answer});
    }
    session_.run("ROLLBACK");
  }

  void run_steps() {
    static const StateColumns no_evidence{{}};
    Follower follower{profile_, stage_.history().replacements(), workload_, no_evidence};
    start_ = stepper_.control().exec(wal_position_sql).value<std::int64_t>();
    session_.run(stage_.opening_of(unit_));
    for (std::size_t number = 0; number < profile_.steps.size(); ++number) {
      ProfiledStep& step = profile_.steps[number];
      const Statement& statement = *step.statement;
      std::vector<Value> values = follower.values_for(number);
      const bool is_commit = statement.form->kind == SqlForm::Kind::commit;
      const std::string sql = is_commit
                                  ? in_place_of_commit
                                  : stage_.inliner().sql_of(statement, values, stepper_.control());
      // DDL with CONCURRENTLY cannot be rolled back.
      if (statement.form->is_concurrent || is_repeated_read(statement, sql)) {
        note_server_locks(number);
        continue;
      }
      stage_.history().aim_sequence(stepper_, statement, search_path_);
      session_.start(sql, &statement.copy_data);
      const SteppedSession::Reply reply = last_reply(session_);
      const ReplayedAnswer replayed = answer_in(reply, &catalog_);
      const auto difference = follower.compare(number, replayed);
      if (difference && difference->kind == Difference::Kind::error) {
        throw Unreplayable{obstacle_in(reply)};
      }
      if (statement.may_have_written && row_count_of(replayed.answer) == 0 &&
          row_count_of(statement.answer) > 0) {
        throw Unreplayable{"on the scratch copy it found other rows"};
      }
      // From here on the keys are the copy's. But a trial must still answer as the recording did.
      step.constants = constants_of(*statement.form, std::move(values), catalog_, schemas_);
      step.answer = difference ? step.answer : replayed.answer;
      note_returned(replayed, step);
      note_server_locks(number);
    }
  }

  bool is_repeated_read(const Statement& statement, const std::string& sql) {
    if (!is_plain_read(statement)) {
      reads_since_change_.clear();
      return false;
    }
    return !reads_since_change_.insert(sql).second;
  }

  static void note_returned(const ReplayedAnswer& replayed, ProfiledStep& step) {
    for (const AnswerRow& row : rows_of(replayed.answer)) {
      for (std::size_t column = 0; column < row.size(); ++column) {
        if (const Column* origin = replayed.origins[column];
            origin != nullptr && origin->is_key && row[column]) {
          step.returned.push_back({origin->domain, *row[column]});
        }
      }
    }
  }

  void note_server_locks(std::size_t step) {
    const Statement& statement = *profile_.steps[step].statement;
    if (is_plain_read(statement) && !reads_seen_.insert(statement.form.get()).second) {
      step_ends_.push_back(step_ends_.back());
      return;
    }
    if (statement.form->kind == SqlForm::Kind::rollback_to) {
      reads_seen_.clear();
    }
    const ServerLocks now = read_server_locks(stepper_, catalog_, {session_.pid()});
    step_ends_.push_back(now.wal_position);
    std::set<std::pair<LockIdentity, LockMode>> held;
    for (const Lock& lock : now.processes.front().locks) {
      held.emplace(lock.identity(), lock.mode);
    }
    for (const auto& [identity, mode] : held) {
      const auto& [kind, table, key, index] = identity;
      tables_locked_.insert(table);
      if (!held_.contains({identity, mode})) {
        profile_.locks.push_back({.kind = kind,
                                  .mode = mode,
                                  .step = step,
                                  .table = catalog_.by_name(table),
                                  .advisory_key = key});
      }
    }
    for (const auto& lock : held_) {
      if (!held.contains(lock) && std::get<Lock::Kind>(lock.first) == Lock::Kind::advisory) {
        profile_.steps[step].freed.push_back(std::get<2>(lock.first));
      }
    }
    held_ = std::move(held);
  }

  void read_changes() {
    for (const HeapChange& change : stage_.changes_since(start_)) {
      const Relation* table = catalog_.by_file_node(change.file_node);
      const auto step = static_cast<std::size_t>(
          std::ranges::upper_bound(step_ends_, change.position) - step_ends_.begin());
      if (table == nullptr || table->kind != 'r' || step == step_ends_.size() ||
          events_.size() == most_row_locks) {
        continue;
      }
      const RowIdentity row = identities_.follow(table->oid, change);
      if (change.kind != HeapChange::Kind::lock) {
        profile_.steps[step].written.insert(table);
      }
      if (change.kind != HeapChange::Kind::bulk_insert) {
        events_.push_back({step, table, change, row});
      }
    }
  }

  static bool may_make_key(const Event& event) {
    const HeapChange& change = event.change;
    const bool changes_key = change.kind == HeapChange::Kind::update && !change.is_hot &&
                             (change.mode == RowLock::update || event.table->has_subtle_index);
    return !event.table->unique_indexes.empty() &&
           (change.kind == HeapChange::Kind::insert || changes_key);
  }

  /// Only its own session can see the rows that it has made.
  void read_new_keys() {
    std::map<const Relation*, std::vector<std::string>> addresses;
    for (const Event& event : events_) {
      if (may_make_key(event)) {
        addresses[event.table].push_back(
            identities_.latest(event.table->oid, event.change.new_address).text());
      }
    }
    for (const auto& [table, of_table] : PQtransactionStatus(session_.raw()) == PQTRANS_INTRANS
                                             ? addresses
                                             : decltype(addresses){}) {
      session_.start("RESET SESSION AUTHORIZATION; RESET ROLE; " +
                     rows_query(*table, at_addresses(of_table)));
      const SteppedSession::Reply reply = last_reply(session_);
      if (first_error({reply})) {
        return;  // it has changed the table's columns
      }
      new_rows_.merge(rows_in(detail::Access::result(reply, {}), *table));
    }
  }

  [[nodiscard]] RowEffects row_effects() const {
    RowEffects effects;
    for (const Event& event : events_) {
      effects.first_step = std::min(effects.first_step, event.step);
      effects.only_erases = effects.only_erases && event.change.kind != HeapChange::Kind::update &&
                            event.change.kind != HeapChange::Kind::insert;
      if (event.change.kind == HeapChange::Kind::erase) {
        effects.erased_from.insert(event.table);
      }
    }
    return effects;
  }

  void add_row_locks() {
    std::map<const Relation*, std::vector<std::string>> addresses;
    for (const Event& event : events_) {
      if (!event.row.is_new()) {
        addresses[event.table].push_back(event.row.first_address().text());
      }
    }
    FoundRows old_rows;
    for (const auto& [table, of_table] : addresses) {
      old_rows.merge(rows_at(stepper_.control(), *table, of_table));
    }
    for (const Event& event : events_) {
      const auto old = old_rows.find({event.table->oid, event.row.number});
      const SharedRow before = old != old_rows.end() ? old->second : nullptr;
      // A row that several transactions share shows only the strongest of their modes.
      const bool is_check = event.change.mode_is_ceiling &&
                            !profile_.form_at(event.step).names(event.table->bare_name);
      if (before) {
        profile_.locks.push_back({LockTarget::Kind::row,
                                  is_check ? RowLock::key_share : event.change.mode, event.step,
                                  event.table, before});
      }
      if (may_make_key(event)) {
        add_keys(event, before);
      }
    }
    add_neighbourhood(stepper_.control(), std::move(old_rows), schemas_, profile_);
  }

  void add_keys(const Event& event, const SharedRow& before) {
    const auto made =
        new_rows_.find({event.table->oid,
                        identities_.latest(event.table->oid, event.change.new_address).number()});
    if (made == new_rows_.end()) {
      return;
    }
    for (const UniqueIndex& index : event.table->unique_indexes) {
      const auto is_unchanged = [&](std::size_t place) {
        return before && before->values[place] == made->second->values[place];
      };
      if (!std::ranges::all_of(index.places, is_unchanged)) {
        profile_.locks.push_back({.kind = LockTarget::Kind::unique_key,
                                  .mode = KeyInsert{},
                                  .step = event.step,
                                  .table = event.table,
                                  .row = made->second,
                                  .index = &index,
                                  .is_rename = before != nullptr});
      }
    }
  }

  Stage& stage_;
  const Workload& workload_;
  const Unit& unit_;
  Stepper& stepper_;
  SteppedSession& session_;
  const Catalog& catalog_;
  Profile profile_;
  std::string search_path_;
  std::vector<std::string> schemas_;
  std::int64_t start_ = 0;
  std::vector<std::int64_t> step_ends_;
  std::set<std::pair<LockIdentity, LockMode>> held_;
  std::set<const SqlForm*> reads_seen_;
  std::unordered_set<std::string> reads_since_change_;
  Tables tables_locked_;
  RowIdentities identities_;
  std::vector<Event> events_;
  FoundRows new_rows_;
};

}  // namespace

Profiled profile_on(Stage& stage, const Sample& sample, const Workload& workload) {
  stage.go_to(sample.moment);
  return Profiler{stage, sample, workload}.run();
}

}  // namespace unknot::tool
