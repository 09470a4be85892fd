#include "check/workspace.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <libpq-fe.h>

#include "check/run.hpp"
#include "lab/offered_rows.hpp"
#include "lab/seal.hpp"
#include "observe/wal.hpp"
#include "server/conninfo.hpp"
#include "sql/statement_kind.hpp"
#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

// A parallel worker's scans would not be counted as its session's.
constexpr std::string_view scratch_settings =
    "ALTER DATABASE {0} SET synchronous_commit = off; ALTER DATABASE {0} SET jit = off;"
    "ALTER DATABASE {0} SET max_parallel_workers_per_gather = 0";

}  // namespace

UsageError error_in(const SqlBlock& block, std::string_view situation, Error::Fields fields) {
  const std::string origin = block.origin();
  fields.message =
      fmt::format("{}{}: {}", origin.empty() ? "" : origin + ": ", situation, fields.message);
  // A syntax error, an undefined parameter, or %s read as an operator and a column.
  const bool may_be_placeholder =
      fields.sqlstate == "42601" || fields.sqlstate == "42P02" || fields.sqlstate == "42703";
  if (const auto placeholder = first_placeholder(block.sql); placeholder && may_be_placeholder) {
    fields.hint =
        fmt::format("Write a real value in place of {}: the values decide which rows get locked.",
                    *placeholder);
  }
  return UsageError{std::move(fields)};
}

Workspace::Workspace(std::string server, std::string template_name, const Spec& spec,
                     std::size_t sessions)
    : server_(std::move(server)),
      template_name_(std::move(template_name)),
      spec_(spec),
      sessions_(sessions) {
  run_setup(database_.emplace(server_, template_name_));
  for (const SpecSession& session : spec_.sessions) {
    for (std::size_t action = 0; action <= session.steps.size() && !is_sealed_; ++action) {
      require_no_way_out(block_of(session, action).sql);
    }
  }
  connect();
}

Workspace::~Workspace() {
  tear_down();  // for what is not in the database, such as roles
}

void Workspace::prepare() {
  const std::optional<Aftermath> left = std::exchange(aftermath_, std::nullopt);
  if (!left) {
    return;
  }
  if (left->committed && (left->changed_schema || !saved_rows_)) {
    rebuild();
    return;
  }
  if (left->committed && !try_saved_rows([&] {
        saved_rows_->restore(stepper_->control(), *catalog_, left->written);
      })) {
    rebuild();
    return;
  }
  if (left->hid_locks) {
    saved_sequences_->restore_all(stepper_->control());
  } else {
    saved_sequences_->restore(stepper_->control(), ever_locked_);
  }
}

void Workspace::abandon(std::size_t sessions, const Aftermath& aftermath) {
  aftermath_ = aftermath;
  ever_locked_.insert(aftermath.locked.begin(), aftermath.locked.end());
  if (!std::ranges::includes(tables_in_play_, aftermath.written)) {
    tables_in_play_.insert(aftermath.written.begin(), aftermath.written.end());
    aftermath_ = {.committed = true, .changed_schema = true};  // there is no copy of its rows
  }
  for (const std::string& name : tables_in_play_) {
    if (catalog_->by_name(name)->is_unlogged) {
      aftermath_->written.insert(name);  // the WAL cannot tell
    }
  }
  // Waiters go first: once the holders roll back, a waiting step could run on and commit.
  for (std::size_t index = 0; index < sessions; ++index) {
    SteppedSession& session = stepper_->session(index);
    const bool was_busy = session.is_busy();
    stepper_->cancel_step(index);
    if (was_busy && PQtransactionStatus(session.raw()) == PQTRANS_IDLE &&
        !first_error(session.take_replies())) {
      aftermath_ = {.committed = true, .changed_schema = true};  // one did, unobserved
    }
  }
  for (std::size_t index = 0; index < sessions; ++index) {
    SteppedSession& session = stepper_->session(index);
    if (PQtransactionStatus(session.raw()) != PQTRANS_IDLE) {
      session.run("ROLLBACK");
    }
    session.run("DISCARD ALL");
  }
}

std::unique_ptr<ScratchDatabase> Workspace::copy() {
  auto made = std::make_unique<ScratchDatabase>(server_, template_name_);
  run_setup(*made);
  return made;
}

void Workspace::abandon_all() {
  abandon(stepper_->size(), {.committed = true, .changed_schema = true});
}

std::vector<SqlBlock> Workspace::setup_as_run() const {
  std::vector<SqlBlock> blocks;
  for (std::size_t number = 0; number < spec_.setup.size(); ++number) {
    if (!skipped_setup_.contains(number)) {
      blocks.push_back(spec_.setup[number]);
    }
  }
  return blocks;
}

void Workspace::run_setup(const ScratchDatabase& database) {
  Connection connection{database.conninfo()};
  is_sealed_ = seal_database(connection);
  connection.exec("SET synchronous_commit = off");
  for (std::size_t number = 0; number < spec_.setup.size(); ++number) {
    run_setup_block(connection, number);
  }
}

void Workspace::run_setup_block(Connection& connection, std::size_t number) {
  const SqlBlock& block = spec_.setup[number];
  if (!is_sealed_) {
    require_no_way_out(block.sql);
  }
  Error::Fields failure{.message = std::string{copy_to_host_reason}};
  bool reaches_out = has_copy_to_host(block.sql) && copies_to_host(block.sql);
  try {
    if (!reaches_out) {
      connection.exec_script(block.sql);
      return;
    }
  } catch (const ConnectionLost&) {
    throw;
  } catch (const Error& error) {
    failure = error.fields();
    reaches_out = is_stopped_by_seal(failure);
  }
  // A dump fills its materialized views, which may read foreign tables.
  if (!reaches_out || statements_in(block.sql).size() > 1) {
    throw error_in(block, "the schema cannot be set up", failure);
  }
  skipped_setup_[number] = failure.message;
}

bool Workspace::tear_down() noexcept {
  try {
    if (spec_.teardown && stepper_ && !copies_to_host(spec_.teardown->sql)) {
      stepper_->control().exec_script("SET LOCAL lock_timeout = 100;" + spec_.teardown->sql);
      return true;
    }
    return false;
  } catch (const std::exception&) {
    return false;
  }
}

void Workspace::rebuild() {
  saved_rows_.reset();
  stepper_->control().exec("DISCARD TEMP");  // the saved copies depend on the user's types
  if (!pristine_ && tear_down()) {
    try {
      run_setup(*database_);
      survey();
      return;
    } catch (const UsageError&) {
      stepper_.reset();  // the teardown left something behind
    }
  }
  stepper_.reset();
  if (!pristine_) {
    run_setup(pristine_.emplace(server_, template_name_));
  }
  database_.emplace(server_, pristine_->name());
  connect();
}

void Workspace::connect() {
  Connection connection{database_->conninfo()};
  connection.exec_script(fmt::format(scratch_settings, database_->name()));
  try {
    connection.exec(
        fmt::format("ALTER DATABASE {} SET deadlock_timeout = '5ms'", database_->name()));
    can_time_deadlocks_ = true;
  } catch (const Error& error) {
    if (error.sqlstate() != "42501") {
      throw;
    }
  }
  stepper_ = std::make_unique<Stepper>(database_->conninfo(), sessions_);
  default_isolation_ = connection.exec("SHOW default_transaction_isolation").value<std::string>();
  wal_obstacle_ = enable_wal_reading(stepper_->control());
  survey();
}

void Workspace::find_tables_in_play() {
  functions_.emplace(stepper_->control());
  std::set<std::string> words;
  for (const SpecSession& session : spec_.sessions) {
    for (std::size_t action = 0; action <= session.steps.size(); ++action) {
      const HiddenWork& work = functions_->hidden_in(block_of(session, action).sql);
      words.insert(work.words.begin(), work.words.end());
      reports_offers_ = !wal_obstacle_ && (reports_offers_ || work.upserts || work.copies);
    }
  }
  for (const auto& [oid, relation] : catalog_->all()) {
    if (relation.is_table() && words.contains(relation.bare_name)) {
      tables_in_play_.insert(relation.name);
    }
  }
}

void Workspace::survey() {
  Connection& control = stepper_->control();
  Catalog& catalog = catalog_.emplace(read_catalog(control));
  if (!functions_) {
    find_tables_in_play();
  }
  saved_sequences_.emplace(control, catalog);
  if (wal_obstacle_) {
    return;
  }
  if (can_restore_rows_) {
    try_saved_rows([&] { saved_rows_ = SavedRows::save(control, catalog, tables_in_play_); });
  }
  if (reports_offers_) {
    watch_offers(control, catalog, tables_in_play_);
  }
  // Fresh statistics would change the plans, and so the locks, in the middle of a search.
  if (control.exec("SHOW autovacuum").value<std::string>() == "on") {
    for (const std::string& name : tables_in_play_) {
      if (const Relation& table = *catalog.by_name(name); table.kind == 'r') {
        control.exec(fmt::format("ALTER TABLE {} SET (autovacuum_enabled = off)", table.sql));
      }
    }
  }
}

/// Putting rows back runs their CHECK constraints, which may fail outside the schema's own session.
bool Workspace::try_saved_rows(const std::function<void()>& work) {
  try {
    work();
  } catch (const ConnectionLost&) {
    throw;
  } catch (const Error&) {
    stepper_->control().exec_script("ROLLBACK");
    can_restore_rows_ = false;
  }
  return can_restore_rows_;
}

}  // namespace unknot::tool
