#include "check/workspace.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>

#include "footprint/wal.hpp"
#include "server/conninfo.hpp"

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
  return UsageError{std::move(fields)};
}

Workspace::Workspace(std::string server, std::string template_name, const Spec& spec,
                     std::size_t sessions)
    : server_(std::move(server)),
      template_name_(std::move(template_name)),
      spec_(spec),
      sessions_(sessions) {
  run_setup(database_.emplace(server_, template_name_));
  connect();
  functions_ = FunctionSources{stepper_->control()};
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
        saved_rows_->restore(stepper_->control(), *relations_, left->written);
      })) {
    rebuild();
    return;
  }
  if (!sequence_reset_sql_.empty()) {
    stepper_->control().exec_script(sequence_reset_sql_);
  }
}

void Workspace::abandon(std::size_t sessions, const Aftermath& aftermath) {
  aftermath_ = aftermath;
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

void Workspace::run_setup(const ScratchDatabase& database) const {
  Connection connection{database.conninfo()};
  connection.exec("SET synchronous_commit = off");
  for (const SqlBlock& block : spec_.setup) {
    try {
      connection.exec_script(block.sql);
    } catch (const ConnectionLost&) {
      throw;
    } catch (const Error& error) {
      throw error_in(block, "the schema cannot be set up", error.fields());
    }
  }
}

bool Workspace::tear_down() noexcept {
  try {
    if (spec_.teardown && stepper_) {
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

void Workspace::survey() {
  Connection& control = stepper_->control();
  Relations& relations = relations_.emplace(control);
  sequence_reset_sql_ = sequence_reset_sql(control, relations);
  if (wal_obstacle_) {
    return;
  }
  if (can_restore_rows_) {
    try_saved_rows([&] { saved_rows_ = SavedRows::save(control, relations); });
  }
  // Fresh statistics would change the plans, and so the locks, in the middle of a search.
  if (control.exec("SHOW autovacuum").value<std::string>() == "on") {
    for (const auto& [oid, relation] : relations.all()) {
      if (relation.kind == 'r') {
        control.exec(fmt::format("ALTER TABLE {} SET (autovacuum_enabled = off)", relation.sql));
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
