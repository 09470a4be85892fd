#include "transaction/state.hpp"

#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "pg/server_error.hpp"

namespace unknot::detail {
namespace {

constexpr int max_savepoint_depth = 1000;

bool ends_transaction(std::string_view tag) {
  return tag == "COMMIT" || tag == "ROLLBACK" || tag == "PREPARE TRANSACTION";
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
    failure_ = std::current_exception();
    throw;
  }
}

Result TransactionState::run_one(Statement statement, const Explain& explain) {
  std::vector<Statement> statements;
  statements.push_back(std::move(statement));
  return std::move(run(std::move(statements), explain).front());
}

std::vector<Result> TransactionState::run_for_caller(std::vector<Statement> statements) {
  if (statements.empty()) {
    return {};
  }
  const std::source_location where = statements.back().where;
  std::vector<Result> results = run(std::move(statements));
  for (const Result& result : results) {
    if (ends_transaction(pg::command_tag(result))) {
      ended_by_caller_ = true;
      failure_ = std::make_exception_ptr(ended_by_caller(where));
      std::rethrow_exception(failure_);
    }
  }
  return results;
}

void TransactionState::defer(Statement statement) {
  deferred_.push_back(std::move(statement));
}

void TransactionState::nest(const std::function<void()>& work, std::source_location where) {
  require_usable(where);
  if (savepoint_depth_ == max_savepoint_depth) {
    throw UsageError{{.message = fmt::format("savepoints nest at most {} deep", savepoint_depth_),
                      .where = where}};
  }
  const std::string savepoint = fmt::format("unknot_{}", ++savepoint_depth_);
  const std::size_t callbacks_before = callbacks_.size();
  defer({.text = "SAVEPOINT " + savepoint, .where = where});
  try {
    work();
    require_usable(where);
  } catch (...) {
    --savepoint_depth_;
    callbacks_.resize(callbacks_before);
    if (!fatal_failure()) {
      roll_back_to(savepoint, where);
    }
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
  statements.push_back({.text = "COMMIT", .where = where});
  if (!session_.check_alive()) {
    return run(std::move(statements));  // throws ConnectionLost, with nothing sent
  }

  std::vector<Result> results;
  try {
    results = send(std::move(statements));
  } catch (const Error&) {
    if (!session_.is_open()) {
      throw lost_commit(where);
    }
    throw;
  }

  // COMMIT of a failed transaction "succeeds", under another tag.
  if (pg::command_tag(results.back()) != "COMMIT") {
    throw Error{{.message = "the server rolled the transaction back", .where = where}};
  }
  if (session_.commit_unreplicated()) {
    throw UnreplicatedCommit{
        {.message = "the primary committed, but the wait for its synchronous standby was cancelled",
         .hint = "A failover could still lose this transaction. Check the standby.",
         .where = where}};
  }
  committed_ = true;
  return results;
}

std::exception_ptr TransactionState::fatal_failure() const {
  const bool fatal = ended_by_caller_ || !session_.is_open() || holds<Deadlock>(failure_) ||
                     holds<SerializationFailure>(failure_) || holds<DeadlineExceeded>(failure_) ||
                     holds<pg::StalePreparation>(failure_);
  return fatal ? failure_ : nullptr;
}

void TransactionState::require_usable(std::source_location where) {
  if (!failure_ && pg::has_passed(context_.run.deadline)) {
    failure_ = std::make_exception_ptr(
        DeadlineExceeded{{.message = "the deadline passed between statements", .where = where}});
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
}

std::vector<Result> TransactionState::send(std::vector<Statement> statements) {
  const auto carried = std::ssize(deferred_);
  statements.insert(statements.begin(), std::make_move_iterator(deferred_.begin()),
                    std::make_move_iterator(deferred_.end()));
  deferred_.clear();
  std::vector<Result> results = session_.run(statements, context_.run);
  results.erase(results.begin(), results.begin() + carried);
  return results;
}

}  // namespace unknot::detail
