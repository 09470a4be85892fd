#include "transaction/state.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "access.hpp"
#include "order/validator.hpp"
#include "pg/server_error.hpp"

namespace unknot::detail {
namespace {

constexpr int max_savepoint_depth = 1000;

bool ends_transaction(std::string_view tag) {
  return tag == "COMMIT" || tag == "ROLLBACK" || tag == "PREPARE TRANSACTION";
}

bool takes_snapshot(const Result& result) {
  const std::string_view tag = pg::command_tag(result);
  return tag.starts_with("SELECT") || tag.starts_with("INSERT") || tag.starts_with("UPDATE") ||
         tag.starts_with("DELETE");
}

UsageError ended_by_caller(std::source_location where) {
  return UsageError{
      {.message = "the callable ran its own COMMIT or ROLLBACK, so part of it may have committed",
       .hint = "Return to commit, throw to roll back, and nest with Transaction::savepoint().",
       .where = where}};
}

OutcomeUnknown lost_commit(std::source_location where) {
  return OutcomeUnknown{
      {.message = "COMMIT was sent and its answer never came: it may or may not have committed",
       .hint = "Check before repeating the work. transact_once() settles this by itself.",
       .where = where,
       .cause = std::current_exception()}};
}

}  // namespace

TransactionState::TransactionState(pg::Session& owned, AttemptContext context)
    : TransactionState(static_cast<pg::Channel&>(owned), std::move(context)) {
  owned_ = &owned;
}

TransactionState::TransactionState(pg::Channel& borrowed, AttemptContext context)
    : channel_(borrowed), context_(std::move(context)) {
  if (context_.validation != Validation::off) {
    validator_ = std::make_unique<Validator>(*context_.order, context_.validation,
                                             context_.observer, context_.operation);
  }
}

TransactionState::~TransactionState() = default;

std::vector<Result> TransactionState::run(std::vector<Statement> statements,
                                          const Explain& explain) {
  if (statements.empty()) {
    return {};
  }
  require_usable(statements.back().where);
  try {
    try {
      return send(std::move(statements));
    } catch (const Error& error) {
      if (explain) {
        explain(error);
      }
      throw;
    }
  } catch (...) {
    fail(std::current_exception());
    throw;
  }
}

Result TransactionState::run_one(Statement statement, const Explain& explain) {
  std::vector<Statement> statements;
  statements.push_back(std::move(statement));
  return std::move(run(std::move(statements), explain).front());
}

std::vector<Result> TransactionState::look_up(std::vector<Statement> statements) {
  looking_up_ = true;
  return run(std::move(statements));
}

std::vector<Result> TransactionState::run_for_caller(std::vector<Statement> statements) {
  if (statements.empty()) {
    return {};
  }
  const std::source_location where = statements.back().where;
  if (context_.fail_at && ++execs_ == Access::nth_exec(*context_.fail_at)) {
    fail_on_purpose(where);
  }
  for (Statement& statement : statements) {
    statement.is_callers = true;
  }
  std::vector<Result> results = run(std::move(statements));
  for (const Result& result : results) {
    if (owned_ != nullptr && ends_transaction(pg::command_tag(result))) {
      ended_by_caller_ = true;
      failure_ = std::make_exception_ptr(ended_by_caller(where));
      std::rethrow_exception(failure_);
    }
  }
  return results;
}

void TransactionState::defer(Statement statement) {
  if (owned_ != nullptr) {
    deferred_.push_back(std::move(statement));
  } else {
    run_one(std::move(statement));
  }
}

void TransactionState::nest(const std::function<void()>& work, std::source_location where) {
  require_usable(where);
  if (savepoint_depth_ == max_savepoint_depth) {
    throw UsageError{{.message = fmt::format("savepoints nest at most {} deep", savepoint_depth_),
                      .where = where}};
  }
  // Never reused: if this SAVEPOINT does not run, ROLLBACK TO must not find an earlier one.
  const std::string savepoint = fmt::format("unknot_{}", ++savepoints_made_);
  defer({.text = "SAVEPOINT " + savepoint, .where = where});
  const std::size_t callbacks_before = callbacks_.size();
  const std::size_t locks_before = validator_ ? validator_->mark() : 0;
  ++savepoint_depth_;
  try {
    work();
    require_usable(where);
  } catch (...) {
    callbacks_.resize(callbacks_before);
    if (validator_) {
      validator_->roll_back(locks_before);
    }
    --savepoint_depth_;
    if (!fatal_failure()) {
      roll_back_to(savepoint, where);
    }
    fail(std::exchange(failure_, nullptr));
    throw;
  }
  --savepoint_depth_;
  defer({.text = "RELEASE " + savepoint, .where = where});
}

void TransactionState::roll_back_to(const std::string& savepoint, std::source_location where) {
  // Sent at once, because others may be waiting for the locks that it frees.
  const std::exception_ptr original = std::exchange(failure_, nullptr);
  try {
    run({{.text = "ROLLBACK TO " + savepoint, .where = where},
         {.text = "RELEASE " + savepoint, .where = where}});
  } catch (const Error&) {
    if (original && !fatal_failure()) {
      failure_ = original;  // it struck before the savepoint was made
    }
  }
}

void TransactionState::after_commit(std::function<void()> callback) {
  if (owned_ == nullptr) {
    throw UsageError{{.message = "unknot cannot tell when a borrowed transaction commits",
                      .hint = "Run the callback yourself, after your COMMIT."}};
  }
  callbacks_.push_back(std::move(callback));
}

void TransactionState::commit(std::source_location where) {
  if (!committed_) {
    send_with_commit({}, where);
  }
}

Result TransactionState::commit_after(Statement last, const Explain& explain) {
  const std::source_location where = last.where;
  std::vector<Statement> statements;
  statements.push_back(std::move(last));
  try {
    return send_with_commit(std::move(statements), where).front();
  } catch (const Error& error) {
    explain(error);
    throw;
  }
}

std::vector<Result> TransactionState::send_with_commit(std::vector<Statement> statements,
                                                       std::source_location where) {
  require_usable(where);
  if (context_.fail_at) {
    fail_on_purpose(where);
  }
  pg::add_commit(statements, where);
  if (!owned_->check_alive()) {
    return run(std::move(statements));  // throws ConnectionLost, with nothing sent
  }

  std::vector<Result> results;
  try {
    results = send(std::move(statements));
  } catch (const Error&) {
    if (!owned_->is_open()) {
      throw lost_commit(where);
    }
    throw;
  }

  // COMMIT of a failed transaction "succeeds", under another tag.
  if (pg::command_tag(results.back()) != "COMMIT") {
    throw Error{{.message = "the server rolled the transaction back", .where = where}};
  }
  owned_->require_replicated(where);
  committed_ = true;
  return results;
}

bool TransactionState::awaits_snapshot(std::source_location where) {
  if (has_snapshot_) {
    return false;
  }
  const auto ask = [&] {
    const auto level =
        look_up({{.text = "SHOW transaction_isolation", .where = where}})[0].value<std::string>();
    return level == "repeatable read" || level == "serializable";
  };
  if (owned_ == nullptr || has_sent_) {
    return ask();  // there may have been a SET TRANSACTION
  }
  if (context_.isolation == Isolation::server_default) {
    return *catalog().get<bool>("default isolation", ask);
  }
  return context_.isolation != Isolation::read_committed;
}

std::exception_ptr TransactionState::fatal_failure() const {
  const bool disconnected = owned_ != nullptr && !owned_->is_open();
  // Another library's exception is a deadlock or the like, meant for that library's retry loop.
  const bool foreign = failure_ && !holds<Error>(failure_);
  const bool fatal = ended_by_caller_ || disconnected || foreign || holds<Deadlock>(failure_) ||
                     holds<SerializationFailure>(failure_) || holds<DeadlineExceeded>(failure_) ||
                     holds<Cancelled>(failure_) || holds<pg::StalePreparation>(failure_);
  return fatal ? failure_ : nullptr;
}

const DeclaredOrder& TransactionState::declared_order() const {
  return context_.order->declared;
}

void TransactionState::fail(std::exception_ptr failure) {
  if (owned_ != nullptr || savepoint_depth_ > 0) {
    failure_ = std::move(failure);
  }
}

void TransactionState::fail_on_purpose(std::source_location where) {
  require_usable(where);
  failure_ = std::make_exception_ptr(
      SerializationFailure{{.message = "this attempt failed because of fail_first_attempts",
                            .sqlstate = "40001",
                            .where = where}});
  std::rethrow_exception(failure_);
}

void TransactionState::require_usable(std::source_location where) {
  if (!failure_ && context_.run.stop.stop_requested()) {
    failure_ = std::make_exception_ptr(
        Cancelled{{.message = "the call was cancelled between statements", .where = where}});
  }
  if (!failure_ && pg::has_passed(context_.run.deadline)) {
    failure_ = std::make_exception_ptr(
        DeadlineExceeded{{.message = "the deadline passed between statements", .where = where}});
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

std::vector<Result> TransactionState::send(std::vector<Statement> statements) {
  std::ranges::for_each(statements, pg::validate);  // a refusal must not lose what was deferred
  const auto carried = std::ssize(deferred_);
  statements.insert(statements.begin(), std::make_move_iterator(deferred_.begin()),
                    std::make_move_iterator(deferred_.end()));
  deferred_.clear();
  has_sent_ = true;

  const bool timed = context_.observer != nullptr;
  const bool may_lock = !std::exchange(looking_up_, false);
  const pg::Deadline sent = timed ? pg::Clock::now() : pg::Deadline{};
  std::vector<Result> results;
  try {
    results = channel_.run(statements, context_.run);
  } catch (...) {
    if (timed) {
      hold_timer_.note_request(sent, /*may_lock=*/false);
    }
    throw;
  }
  if (timed) {
    hold_timer_.note_request(sent, may_lock);
  }
  has_snapshot_ = has_snapshot_ || std::ranges::any_of(results, takes_snapshot);
  results.erase(results.begin(), results.begin() + carried);
  return results;
}

}  // namespace unknot::detail
