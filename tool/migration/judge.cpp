#include "migration/judge.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>

#include "migration/old_code.hpp"
#include "migration/safe_form.hpp"
#include "model/ids.hpp"
#include "sql/normalised.hpp"
#include "sql/statement_kind.hpp"
#include "stall/stalls.hpp"

namespace unknot::tool {
namespace {

/// Gives the recorded statements that a lock blocks. Empty without a recording.
using Victims = std::function<std::vector<SitedSql>(const MigrationLock&)>;

Hazard hazard_at(Hazard::Kind kind, const std::vector<MigrationStep>& steps, std::size_t step,
                 std::vector<MigrationLock> locks) {
  const std::string id = stable_id({fmt::format("migration {} {}", static_cast<int>(kind),
                                                normalised_sql(steps[step].statement.sql))});
  return {kind, id, step, std::move(locks)};
}

/// Those that keep recorded work waiting while the step runs. `held` are its transaction's.
std::vector<MigrationLock> locks_in_the_way(const MigrationStep& step,
                                            const std::map<std::string, MigrationLock>& held,
                                            bool has_recording) {
  std::vector<MigrationLock> locks;
  std::ranges::copy_if(step.locks, std::back_inserter(locks), [&](const MigrationLock& lock) {
    return lock.is_on_rows && !held.contains(lock.table);
  });
  for (const auto& [table, lock] : held) {
    locks.push_back(lock);
  }
  std::erase_if(locks,
                [&](const MigrationLock& lock) { return has_recording && lock.blocked.empty(); });
  return locks;
}

/// Also fills in whom each lock blocks.
std::vector<Hazard> blocking_hazards(std::vector<MigrationStep>& steps, const Victims& victims) {
  std::vector<Hazard> hazards;
  std::map<std::string, MigrationLock> held;  // by table
  for (std::size_t number = 0; number < steps.size(); ++number) {
    MigrationStep& step = steps[number];
    std::vector<MigrationLock> asked;
    for (MigrationLock& lock : step.locks) {
      lock.blocked = victims && lock.blocks_writes ? victims(lock) : std::vector<SitedSql>{};
      if (lock.blocks_writes && !lock.is_on_rows) {
        asked.push_back(held[lock.table] = lock);
      }
    }
    std::vector<MigrationLock> in_the_way = locks_in_the_way(step, held, victims != nullptr);
    if (!in_the_way.empty() && (!step.rewrites.empty() || !step.scans.empty())) {
      const auto kind = step.rewrites.empty() ? Hazard::Kind::scan : Hazard::Kind::rewrite;
      hazards.push_back(hazard_at(kind, steps, number, std::move(in_the_way)));
    }
    if (!asked.empty() && !step.has_lock_timeout) {
      hazards.push_back(hazard_at(Hazard::Kind::no_lock_timeout, steps, number, std::move(asked)));
    }
    if (step.last_to_hold == number) {
      held.clear();
    }
  }
  return hazards;
}

/// Empty unless it runs, and has fewer hazards.
std::optional<SafeForm> checked_safe_form(const MigrationResult& result, const Pristine& pristine,
                                          const Victims& victims) {
  if (result.hazards.empty()) {
    return std::nullopt;
  }
  SafeForm form = propose_safe_form(result.steps, result.hazards);
  MigrationFile file{.is_one_transaction = !form.needs_no_transaction};
  for (const std::string& sql : form.statements) {
    file.statements.push_back({sql});
  }
  try {
    std::vector<MigrationStep> steps = observe_migration({file}, pristine).steps;
    form.hazards_left = blocking_hazards(steps, victims).size();
  } catch (const UsageError&) {
    return std::nullopt;  // as CONCURRENTLY does on a partitioned table
  }
  return form.hazards_left < result.hazards.size() ? std::optional{form} : std::nullopt;
}

/// Just after the application's last transaction, before any clean-up drops the migration's tables.
Moment last_use_in(const Workload& workload, const std::vector<MigrationFile>& files) {
  std::set<std::string> words;
  for (const MigrationFile& file : files) {
    for (const SqlBlock& block : file.statements) {
      std::ranges::move(sql_words(block.sql), std::inserter(words, words.end()));
    }
  }
  const auto names_its_table = [&](const Statement* step) {
    return std::ranges::any_of(step->form->tables,
                               [&](const NamedTable& table) { return words.contains(table.name); });
  };
  const Unit* last = nullptr;
  bool has_named_one = false;
  bool is_torn_down = false;
  for (const Unit& unit : workload.units) {
    const bool names_one = std::ranges::any_of(unit.steps, names_its_table);
    if (unit.role == Role::set_up) {
      is_torn_down = is_torn_down || (has_named_one && names_one);
    } else if (names_one || !has_named_one ||
               (!is_torn_down && unit.moment.database == last->moment.database)) {
      last = &unit;
      has_named_one = has_named_one || names_one;
      is_torn_down = false;
    }
  }
  if (last == nullptr) {
    throw UsageError{
        {.message = "the recording has no transaction of the application",
         .hint = "Record its tests, or use unknot check --schema FILE --migration FILE."}};
  }
  return {last->moment.database, last->moment.transaction + 1};
}

std::uint32_t number_of_table(const std::string& name, Recording& recording) {
  const auto known = std::ranges::find(
      recording.tables, name, [](const RecordedTable& table) { return table.name.for_people(); });
  const auto number = static_cast<std::uint32_t>(known - recording.tables.begin());
  if (known == recording.tables.end()) {
    const std::size_t dot = name.find('.');
    recording.tables.push_back(
        {{dot == std::string::npos ? "public" : name.substr(0, dot), name.substr(dot + 1)}});
  }
  return number;
}

void add_to_recording(const std::vector<MigrationStep>& steps, const Moment& moment,
                      Recording& recording) {
  FormCache forms;
  const auto statement_for = [&](const std::string& sql, const std::string& tag) {
    const auto form = forms.form_of(sql);
    return Statement{.sql = std::make_shared<std::string>(sql),
                     .form = form,
                     .answer = {.tag = tag},
                     .may_have_written = !form->is_control()};
  };
  std::vector<RecordedTransaction> transactions;
  for (std::size_t number = 0; number < steps.size(); ++number) {
    const MigrationStep& step = steps[number];
    if (number == 0 || steps[number - 1].transaction != step.transaction) {
      transactions.push_back({.session = recording.sessions.size(),
                              .application = "migration",
                              .commits = true,
                              .is_under_trial = true});
      if (!step.is_alone) {
        transactions.back().statements.push_back(statement_for("BEGIN", "BEGIN"));
      }
    }
    std::vector<Statement>& statements = transactions.back().statements;
    Statement& statement = statements.emplace_back(statement_for(step.statement.sql, step.tag));
    auto form = std::make_shared<SqlForm>(*statement.form);
    form->is_concurrent = step.is_bare;
    statement.form = std::move(form);
    statement.site = std::make_shared<CallSite>(step.statement.site);
    for (const MigrationLock& lock : step.locks) {
      statement.locks.push_back(
          {LockTarget::Kind::table, lock.mode, number_of_table(lock.table, recording)});
    }
    if (step.last_to_hold == number && !step.is_alone) {
      statements.push_back(statement_for("COMMIT", "COMMIT"));
    }
  }
  recording.sessions.push_back({moment.database});
  recording.transactions.insert(
      recording.transactions.begin() + static_cast<std::ptrdiff_t>(moment.transaction),
      transactions.begin(), transactions.end());
}

}  // namespace

MigrationResult judge_migration(const std::vector<MigrationFile>& files, const Pristine& pristine) {
  MigrationResult result{.steps = observe_migration(files, pristine).steps};
  result.hazards = blocking_hazards(result.steps, {});
  result.safe_form = checked_safe_form(result, pristine, {});
  return result;
}

Analysis analyse_migration(const std::vector<MigrationFile>& files, Recording& recording,
                           AnalysisOptions options) {
  const pg::Deadline deadline = pg::Clock::now() + options.time_limit;
  MigrationResult result{.has_recording = true};
  Moment moment;
  try {
    options.on_progress("running the migration");
    const Workload workload = workload_of(recording, options.units);
    moment = last_use_in(workload, files);
    Stage stage{workload, {options.server, options.copies, deadline}};
    stage.go_to(moment);
    const std::unique_ptr<ScratchDatabase> before = stage.copy();
    const Pristine pristine{options.server, *before, deadline};
    ObservedMigration observed = observe_migration(files, pristine);
    const OldCode old_code{stage, workload};
    const Victims victims = [&](const MigrationLock& lock) {
      std::vector<SitedSql> blocked;
      for (const Statement* statement : old_code.blocked_by(lock)) {
        blocked.push_back(sited(*statement, workload));
      }
      return blocked;
    };
    result.steps = std::move(observed.steps);
    result.hazards = blocking_hazards(result.steps, victims);
    result.safe_form = checked_safe_form(result, pristine, victims);
    std::ranges::move(old_code.broken_in(observed.migrated->conninfo()),
                      std::back_inserter(result.hazards));
    result.statements_tried = old_code.size();
  } catch (const DeadlinePassed&) {
    throw Error{{.message = "the time ran out before the migration was judged",
                 .hint = "Raise --timeout."}};
  }
  add_to_recording(result.steps, moment, recording);
  options.time_limit =
      std::chrono::duration_cast<std::chrono::milliseconds>(deadline - pg::Clock::now());
  Analysis analysis = analyse(recording, options);
  analysis.result.migration = std::move(result);
  return analysis;
}

}  // namespace unknot::tool
