#include "confirm/stage.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "analysis/savepoints.hpp"
#include "lab/seal.hpp"
#include "observe/read_catalog.hpp"
#include "server/conninfo.hpp"

namespace unknot::tool {
namespace {

constexpr const char* stage_settings =
    "-c synchronous_commit=off -c jit=off -c deadlock_timeout=5ms -c statement_timeout=1min "
    "-c max_parallel_workers_per_gather=0";

// Statistics that came at a random moment would change the plans, and so the order of locks. Unlike
// ALTER TABLE, this waits for no lock and fires no event trigger of the user's.
constexpr std::string_view stop_autovacuum_sql = R"(
  UPDATE pg_catalog.pg_class SET reloptions = reloptions || '{autovacuum_enabled=off}'
  WHERE oid >= 16384 AND relkind = 'r' AND relpersistence <> 't'
    AND coalesce(reloptions::text, '') NOT LIKE '%autovacuum\_enabled=%')";

/// A transaction that was rolled back leaves only the gaps in its sequences. Those matter if it did
/// not show which keys it drew.
bool draws_unseen_keys(const RecordedTransaction& transaction) {
  return std::ranges::any_of(transaction.statements, [](const Statement& statement) {
    const SqlForm& form = *statement.form;
    return form.kind == SqlForm::Kind::housekeeping ||
           (statement.answer.cells.empty() && !form.assigned.contains("id") &&
            std::ranges::count(statement.locks, LockTarget::Kind::unique_key, &SeenLock::kind) > 0);
  });
}

}  // namespace

Stage::Stage(const Workload& workload, StageOptions options)
    : workload_(workload),
      options_(std::move(options)),
      origins_(workload, options_.server, options_.copies),
      side_(options_.server),
      wal_(side_.conninfo()) {
  if (const auto obstacle = enable_wal_reading(wal_)) {
    throw UsageError{
        {.message = "row locks cannot be seen, because " + *obstacle,
         .hint = "It takes a superuser, and PostgreSQL 15 or later with its contrib modules."}};
  }
  keep_wal(wal_);
}

void Stage::go_to(const Moment& moment) {
  const Recording& recording = *workload_.recording;
  if (pg::has_passed(options_.deadline)) {
    throw DeadlinePassed{};
  }
  if (is_spoiled_ || moment.database != now_.database || moment.transaction < now_.transaction) {
    start_over(moment);
  }
  if (moment.transaction != now_.transaction || moment.statement == 0) {
    leave_wrapper();
    release_wal(wal_, wal_.exec(wal_position_sql).value<std::int64_t>());
  }
  while (now_.transaction < moment.transaction) {
    const RecordedTransaction& transaction = recording.transactions[now_.transaction];
    if (pg::has_passed(options_.deadline)) {
      throw DeadlinePassed{};
    }
    if (recording.database_of(transaction) == moment.database &&
        (transaction.commits || draws_unseen_keys(transaction))) {
      run(now_.transaction, statements_of(transaction), transaction.commits);
    }
    ++now_.transaction;
    if (origins_.wants_copy(now_) && history_->replacements().values.empty()) {
      disconnect();
      origins_.keep_copy(now_, *database_);
      connect(1);
    }
  }
  if (moment.statement > 0) {
    enter_wrapper(moment);
  }
}

Stepper& Stage::stepper(std::size_t sessions) {
  if (stepper_->size() < sessions) {
    connect(sessions);
  }
  if (history_->forget_session()) {
    reset_session(stepper_->session(0));
  }
  return *stepper_;
}

const std::shared_ptr<const Catalog>& Stage::catalog() {
  if (std::exchange(may_have_new_tables_, false) || !catalog_) {
    const std::string print = catalog_print(stepper_->control());
    if (std::exchange(catalog_print_, print) != print || !catalog_) {
      catalog_ =
          std::make_shared<Catalog>(read_catalog(stepper_->control(), CatalogDepth::columns));
    }
  }
  return catalog_;
}

std::string Stage::settings_of(const Unit& unit) {
  return history_->settings_sql(*stepper_, unit.transaction->session, *unit.settings);
}

std::string Stage::opening_of(const Unit& unit) {
  std::string sql = fmt::format("BEGIN; {} COMMIT; {}\n;", settings_of(unit),
                                unit.begin != nullptr ? *unit.begin->sql : "BEGIN");
  for (const Statement* setting : *unit.settings) {
    if (setting->form->kind == SqlForm::Kind::local_setting) {
      sql += sql_with_values(*setting) + "\n;";
    }
  }
  return sql;
}

std::vector<HeapChange> Stage::changes_since(std::int64_t position) {
  std::vector<HeapChange> changes = read_wal(wal_, position, WalScope::every_database);
  std::erase_if(changes,
                [&](const HeapChange& change) { return change.database != database_oid_; });
  return changes;
}

std::unique_ptr<ScratchDatabase> Stage::copy() {
  disconnect();
  auto made = std::make_unique<ScratchDatabase>(options_.server, database_->name());
  connect(1);
  return made;
}

Venue Stage::venue() {
  Stepper& sessions = stepper(2);
  return {sessions, keeper(1), wal_, *catalog(), options_.deadline};
}

void Stage::mark() {
  before_trial_.emplace(keeper(1), wal_, *catalog());
}

void Stage::undo_to_mark() {
  if (before_trial_) {
    before_trial_->restore(stepper_->control(), *catalog(), database_oid_);
    before_trial_.reset();
  }
}

void Stage::start_over(const Moment& moment) {
  is_spoiled_ = true;
  disconnect();
  wrapped_.reset();
  branch_.reset();
  const Origins::Origin origin = origins_.before(moment);
  database_.emplace(options_.server, origin.name);
  Connection connection{database_->conninfo()};
  seal_database(connection);
  connection.exec(stop_autovacuum_sql);
  history_.emplace(workload_, inliner_);
  connect(1);
  now_ = {moment.database, origin.next_transaction, 0};
  is_spoiled_ = false;
}

void Stage::connect(std::size_t sessions) {
  stepper_ =
      std::make_unique<Stepper>(with_settings(conninfo(), {{"options", stage_settings}}), sessions);
  Connection& control = stepper_->control();
  control.exec("SET lock_timeout = '200ms'");
  database_oid_ = control.exec("SELECT oid FROM pg_database WHERE datname = current_database()")
                      .value<std::uint32_t>();
  history_->forget_session();
}

void Stage::disconnect() {
  before_trial_.reset();
  before_wrapper_.reset();
  keepers_ = {};
  stepper_.reset();
  catalog_.reset();
}

void Stage::run(std::size_t transaction, const Statements& statements, bool commits) {
  history_->run(*stepper_, transaction, statements, commits);
  for (const Statement* statement : commits ? statements : Statements{}) {
    may_have_new_tables_ = may_have_new_tables_ || statement->may_have_written;
    if (statement->form->kind == SqlForm::Kind::definition) {
      catalog_.reset();
    }
  }
  if (commits && std::ranges::any_of(
                     statements, [](const Statement* one) { return one->form->creates_table; })) {
    stepper_->control().exec(stop_autovacuum_sql);
  }
  history_->restore_keys(stepper_->control(), [&]() -> const Catalog& { return *catalog(); });
}

/// What the test did so far is committed, so that several sessions can see it.
void Stage::enter_wrapper(const Moment& moment) {
  Statements standing =
      standing_statements(workload_.recording->transactions[moment.transaction], moment.statement);
  std::erase_if(standing, [&](const Statement* one) {
    return !one->may_have_written && one->answer.cells.empty() && !one->form->is_control();
  });
  const bool needs_branch =
      std::ranges::any_of(standing, [](const Statement* one) { return one->form->changes_tables; });
  if (wrapped_ && (std::ranges::mismatch(*wrapped_, standing).in1 != wrapped_->end() ||
                   (needs_branch && !branch_))) {
    leave_wrapper();
  }
  if (!wrapped_ && needs_branch) {
    disconnect();
    branch_.emplace(options_.server, database_->name());
    connect(1);
  } else if (!wrapped_) {
    before_wrapper_.emplace(keeper(0), wal_, *catalog());
  }
  const auto done = wrapped_ ? std::ssize(*wrapped_) : 0;
  Statements rest;
  std::copy_if(standing.begin(), standing.begin() + done, std::back_inserter(rest),
               [](const Statement* one) { return one->form->is_control(); });
  rest.insert(rest.end(), standing.begin() + done, standing.end());
  run(moment.transaction, rest, true);
  wrapped_ = std::move(standing);
}

void Stage::leave_wrapper() {
  if (branch_) {
    disconnect();
    branch_.reset();
    connect(1);
  } else if (before_wrapper_) {
    before_wrapper_->restore(stepper_->control(), *catalog(), database_oid_);
    before_wrapper_.reset();
  }
  wrapped_.reset();
}

Connection& Stage::keeper(std::size_t number) {
  std::optional<Connection>& connection = keepers_.at(number);
  return connection ? *connection : connection.emplace(conninfo());
}

}  // namespace unknot::tool
