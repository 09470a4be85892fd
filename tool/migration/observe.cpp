#include "migration/observe.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <libpq-fe.h>

#include "check/workspace.hpp"
#include "confirm/replies.hpp"
#include "lab/server_locks.hpp"
#include "sql/script.hpp"
#include "sql/statement_kind.hpp"
#include "system/text_file.hpp"
#include "values/bounds.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_migration_statements = 10'000;

// On a small table the planner scans where it need not. So a query is made to use an index if one
// fits, and a constraint's check is made to use none.
constexpr std::string_view table_states_sql = R"(
  SELECT oid, relfilenode, pg_catalog.pg_stat_get_numscans(oid) + pg_catalog.pg_stat_get_xact_numscans(oid)
  FROM pg_catalog.pg_class WHERE oid >= 16384 AND relkind IN ('r', 'm'))";
constexpr std::string_view planner_sql =
    "SET LOCAL enable_seqscan = {0}; SET LOCAL enable_indexscan = {1}; "
    "SET LOCAL enable_indexonlyscan = {1}; SET LOCAL enable_bitmapscan = {1}; SET LOCAL jit = off";

/// It was put in a transaction, and cannot run in one.
struct WantsNoTransaction {
  std::size_t file;
};

bool is_refused_in_a_block(const Error::Fields& error) {
  return error.sqlstate == "25001" || error.sqlstate == "2D000";
}

/// An UPDATE or a DELETE that names no key, and no range with two ends.
bool is_open_ended(const SqlForm& form) {
  const bool changes_rows = form.kind == SqlForm::Kind::update || form.kind == SqlForm::Kind::erase;
  return changes_rows && form.target && !form.has_subquery &&
         std::ranges::count(form.slots, Slot::Use::picks, &Slot::use) == 0 &&
         std::ranges::count(form.slots, Slot::Use::bounds, &Slot::use) < 2;
}

/// Tools such as goose and dbmate keep the way back in the same file.
std::string without_way_back(std::string text) {
  const std::string lower = lower_case(text);
  for (const char* marker : {"\n-- +goose down", "\n-- migrate:down", "\n-- +migrate down"}) {
    text.resize(std::min(text.size(), lower.find(marker)));
  }
  return text;
}

class MigrationRunner {
 public:
  MigrationRunner(const std::string& conninfo, pg::Deadline deadline)
      : stepper_(conninfo, 2),
        catalog_(read_catalog(stepper_.control(), CatalogDepth::names)),
        deadline_(deadline) {}

  void run(const MigrationFile& file, std::size_t number) {
    if (file.is_one_transaction) {
      session().run("BEGIN");
    }
    for (const SqlBlock& block : file.statements) {
      if (const auto error = run_statement(block)) {
        if (file.is_one_transaction && is_refused_in_a_block(*error)) {
          throw WantsNoTransaction{number};
        }
        throw error_in(block, "the migration fails", *error);
      }
    }
    if (is_in_block()) {
      session().start("COMMIT");
      if (const auto error = first_error({finish()})) {
        throw error_in(file.statements.back(), "the migration fails at its COMMIT", *error);
      }
      end_transaction();
    }
  }

  std::vector<MigrationStep> take_steps() { return std::move(steps_); }

 private:
  using TableStates = std::map<std::uint32_t, std::pair<std::uint32_t, std::int64_t>>;

  SteppedSession& session() { return stepper_.session(0); }
  bool is_in_block() { return PQtransactionStatus(session().raw()) != PQTRANS_IDLE; }

  bool has_lock_timeout() {
    return ask_in(session(), "SHOW lock_timeout").value<std::string>() != "0";
  }

  SteppedSession::Reply finish() {
    while (!session().advance()) {
      if (pg::has_passed(deadline_)) {
        throw Error{
            {.message = "the time ran out while the migration ran", .hint = "Raise --timeout."}};
      }
      session().wait_for_input(deadline_);
    }
    return last_reply(session());
  }

  std::optional<Error::Fields> run_statement(const SqlBlock& block) {
    const auto form = forms_.form_of(block.sql);
    if (form->kind <= SqlForm::Kind::rollback) {
      session().start(block.sql);
      const auto error = first_error({finish()});
      if (form->kind != SqlForm::Kind::begin) {
        end_transaction();
      }
      return error;
    }
    MigrationStep step{
        .statement = {block.sql}, .transaction = transaction_, .is_alone = !is_in_block()};
    if (!block.file.empty()) {
      step.statement.site.stack = {std::make_shared<CodeLine>(CodeLine{block.file, block.line})};
    }
    // Its locks can be seen only before its transaction ends.
    if (step.is_alone && StatementWords{block.sql}.starts({"lock"})) {
      return Error::Fields{.message = "LOCK TABLE can only be used in transaction blocks",
                           .sqlstate = "25P01"};
    }
    if (step.is_alone) {
      session().run("BEGIN");
    }
    auto error = watch(step, *form);
    if (error && step.is_alone && is_refused_in_a_block(*error)) {
      session().run("ROLLBACK");
      error = watch(step, *form);
    }
    if (!error && step.is_alone && is_in_block()) {
      session().start("COMMIT");
      error = first_error({finish()});
    }
    steps_.push_back(std::move(step));
    if (steps_.back().is_alone) {
      end_transaction();
    }
    return error;
  }

  std::optional<Error::Fields> watch(MigrationStep& step, const SqlForm& form) {
    const StatementWords words{step.statement.sql};
    step.is_bare = !is_in_block();
    TableStates before;
    if (!form.is_control()) {
      const bool is_definition = form.kind == SqlForm::Kind::definition;
      session().run(fmt::format(planner_sql, is_definition, !is_definition));
      step.has_lock_timeout = words.never_waits() || has_lock_timeout();
      before = table_states();
    }
    const auto started = pg::Clock::now();
    if (step.is_bare) {
      start_behind_a_gate(step, words);
    } else {
      session().start(step.statement.sql);
    }
    const SteppedSession::Reply reply = finish();
    step.took = std::chrono::duration_cast<std::chrono::microseconds>(pg::Clock::now() - started);
    step.tag = PQcmdStatus(reply.get());
    if (auto error = first_error({reply}); error || form.is_control()) {
      return error;
    }
    // A DO block or a function may set its own.
    step.has_lock_timeout = step.has_lock_timeout || has_lock_timeout();
    note_locks(step);
    // TRUNCATE makes new files and indexes too, but empty ones.
    if (!words.starts({"truncate"})) {
      note_work(before, step);
    }
    if (!step.is_bare && form.kind != SqlForm::Kind::definition) {
      note_row_locks(form, step);
    }
    return std::nullopt;
  }

  /// A statement such as VACUUM FULL shows its lock only while it waits for it.
  void start_behind_a_gate(MigrationStep& step, const StatementWords& words) {
    std::set<std::string> named;
    std::set<std::string> all;
    const Catalog now = read_catalog(stepper_.control(), CatalogDepth::names);
    for (const auto& [oid, relation] : now.all()) {
      const Relation* table = now.by_oid(relation.table);
      if (relation.kind == 'r' || relation.kind == 'p') {
        all.insert(relation.sql);
      }
      if (table != nullptr && (table->kind == 'r' || table->kind == 'p') &&
          words.mentions(relation.bare_name)) {
        named.insert(table->sql);
      }
    }
    SteppedSession& gate = stepper_.session(1);
    gate.run(all.empty() ? "BEGIN"
                         : fmt::format("BEGIN; LOCK TABLE {} IN SHARE UPDATE EXCLUSIVE MODE",
                                       fmt::join(named.empty() ? all : named, ", ")));
    session().start(step.statement.sql);
    while (!session().advance() && stepper_.wait_graph().front().empty() &&
           !pg::has_passed(deadline_)) {
      session().wait_for_input(pg::Clock::now() + std::chrono::milliseconds{1});
    }
    note_locks(step);
    gate.run("ROLLBACK");
  }

  TableStates table_states() {
    TableStates states;
    for (const Row row : ask_in(session(), std::string{table_states_sql})) {
      states[row.get<std::uint32_t>(0)] = {row.get<std::uint32_t>(1), row.get<std::int64_t>(2)};
    }
    return states;
  }

  void note_locks(MigrationStep& step) {
    std::map<std::string, TableLock> strongest;
    const ServerLocks locks = read_server_locks(stepper_, catalog_, {session().pid()});
    for (const Lock& lock : locks.processes.front().locks) {
      const auto* mode = std::get_if<TableLock>(&lock.mode);
      if (mode != nullptr && catalog_.by_name(lock.table)->is_table()) {
        const auto [entry, is_new] = strongest.try_emplace(lock.table, *mode);
        entry->second = detail::covering(entry->second, *mode);
      }
    }
    for (const auto& [table, mode] : strongest) {
      const auto held = held_.find(table);
      if (held == held_.end() || held->second < mode) {
        // Nothing writes to a materialized view.
        const TableLock weakest_to_block =
            catalog_.by_name(table)->kind == 'm' ? TableLock::access_exclusive : TableLock::share;
        step.locks.push_back(
            {.table = table, .mode = mode, .blocks_writes = mode >= weakest_to_block});
      }
    }
    held_ = std::move(strongest);
  }

  void note_work(const TableStates& before, MigrationStep& step) {
    for (const auto& [oid, state] : table_states()) {
      const Relation* table = catalog_.by_oid(oid);
      const auto old = before.find(oid);
      if (table != nullptr && old != before.end() && old->second != state) {
        (old->second.first != state.first ? step.rewrites : step.scans).push_back(table->name);
      }
    }
  }

  /// An UPDATE or a DELETE that goes through a whole table keeps every row that it changes.
  void note_row_locks(const SqlForm& form, MigrationStep& step) {
    if (form.has_limit) {
      return;
    }
    for (const auto& [name, mode] : is_open_ended(form) ? held_ : decltype(held_){}) {
      const Relation& table = *catalog_.by_name(name);
      if (table.kind == 'r' && catalog_.by_oid(table.root)->bare_name == form.target->name &&
          std::ranges::count(step.scans, name) == 0) {
        step.scans.push_back(name);  // through an index
      }
    }
    for (const std::string& name : step.scans) {
      const Relation& table = *catalog_.by_oid(catalog_.by_name(name)->root);
      const bool changes_it =
          form.target ? form.target->name == table.bare_name && form.kind != SqlForm::Kind::insert
                      : held_.contains(name) && held_.at(name) == TableLock::row_exclusive;
      if (changes_it) {
        step.locks.push_back({.table = name,
                              .mode = TableLock::row_exclusive,
                              .blocks_writes = true,
                              .is_on_rows = true});
      }
    }
  }

  void end_transaction() {
    std::chrono::microseconds rest{};
    for (auto step = steps_.rbegin(); step != steps_.rend() && step->transaction == transaction_;
         ++step) {
      step->held = rest += step->took;
      step->last_to_hold = steps_.size() - 1;
    }
    held_.clear();
    ++transaction_;
  }

  Stepper stepper_;
  Catalog catalog_;  // from before the migration, so that its own tables are not in it
  pg::Deadline deadline_;
  FormCache forms_;
  std::vector<MigrationStep> steps_;
  std::map<std::string, TableLock> held_;
  std::size_t transaction_ = 0;
};

}  // namespace

MigrationFile load_migration(const std::string& path, bool is_one_transaction) {
  MigrationFile file{split_script(without_way_back(load_text_file(path)), path),
                     is_one_transaction};
  detail::require_count("the number of statements in a migration", file.statements.size(), 0,
                        most_migration_statements, {});
  for (const SqlBlock& block : file.statements) {
    const StatementWords words{block.sql};
    if (words.reaches_beyond_database() || words.starts({"prepare transaction"}) ||
        copies_to_host(block.sql)) {
      throw UsageError{{.message = block.origin() + ": this would outlast the scratch database",
                        .hint = "Take the statement out of the file."}};
    }
    file.is_one_transaction = file.is_one_transaction && !words.controls_transaction();
  }
  return file;
}

ObservedMigration observe_migration(std::vector<MigrationFile> files, const Pristine& pristine) {
  while (true) {
    auto copy = std::make_unique<ScratchDatabase>(pristine.server, pristine.database.name());
    try {
      MigrationRunner runner{copy->conninfo(), pristine.deadline};
      for (std::size_t number = 0; number < files.size(); ++number) {
        runner.run(files[number], number);
      }
      return {runner.take_steps(), std::move(copy)};
    } catch (const WantsNoTransaction& wish) {
      files[wish.file].is_one_transaction = false;
    }
  }
}

}  // namespace unknot::tool
