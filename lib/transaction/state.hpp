// One attempt at a transaction: what stands behind Transaction.
//
// The first server error is kept, and thrown again by every later call and by commit(), so that
// catching it cannot hide it. Only rolling back to a savepoint clears it, and only if it is not of
// a kind that concerns the whole transaction. In a borrowed transaction nothing is deferred, and an
// error is kept only within a savepoint: the owner may do anything between two calls.
#pragma once

#include <exception>
#include <functional>
#include <source_location>
#include <string_view>
#include <vector>

#include <unknot/fail_at.hpp>
#include <unknot/lock_order.hpp>
#include <unknot/observer.hpp>
#include <unknot/transact.hpp>

#include "pg/session.hpp"
#include "transaction/hold_timer.hpp"

namespace unknot::detail {

class DeclaredOrder;
class Validator;

struct AttemptContext {
  std::string_view operation{};
  int number = 1;
  Isolation isolation = Isolation::server_default;
  Observer* observer = nullptr;
  OrderState* order = nullptr;
  Validation validation = Validation::off;
  pg::RunOptions run{};
  std::optional<FailAt> fail_at{};
};

using Callbacks = std::vector<std::function<void()>>;

/// May throw a clearer error in place of the one that it is given.
using Explain = std::function<void(const Error&)>;

template <class Kind>
bool holds(const std::exception_ptr& exception) {
  try {
    if (exception) {
      std::rethrow_exception(exception);
    }
    return false;
  } catch (const Kind&) {
    return true;
  } catch (...) {
    return false;
  }
}

class TransactionState {
 public:
  TransactionState(pg::Session& owned, AttemptContext context);
  TransactionState(pg::Channel& borrowed, AttemptContext context);
  TransactionState(const TransactionState&) = delete;
  TransactionState& operator=(const TransactionState&) = delete;
  ~TransactionState();

  /// One round trip, which also carries whatever was deferred. Returns these statements' results.
  std::vector<Result> run(std::vector<Statement> statements, const Explain& explain = {});
  Result run_one(Statement statement, const Explain& explain = {});
  /// For catalog queries, which take no lock worth timing.
  std::vector<Result> look_up(std::vector<Statement> statements);
  /// For the caller's own SQL, which must not end the transaction.
  std::vector<Result> run_for_caller(std::vector<Statement> statements);
  /// Saves a round trip for a statement whose result is not needed: it goes with the next one.
  void defer(Statement statement);

  void nest(const std::function<void()>& work, std::source_location where);
  void after_commit(std::function<void()> callback);
  /// Does nothing if commit_after() came first.
  void commit(std::source_location where);
  /// Sends COMMIT in the same round trip as `last`.
  Result commit_after(Statement last, const Explain& explain);

  /// Whether the next read may fix the snapshot for the rest of the transaction. Takes none itself.
  bool awaits_snapshot(std::source_location where);
  /// Keeps `failure` as if the server had sent it.
  void fail(std::exception_ptr failure);

  /// The failure, if it is one that no savepoint contains.
  [[nodiscard]] std::exception_ptr fatal_failure() const;
  [[nodiscard]] Callbacks take_callbacks() { return std::move(callbacks_); }
  [[nodiscard]] const AttemptContext& context() const { return context_; }
  [[nodiscard]] pg::Deadline started_at() const { return started_at_; }
  pg::CatalogCache& catalog() { return channel_.catalog(); }
  [[nodiscard]] const DeclaredOrder& declared_order() const;
  /// Null if validation is off.
  Validator* validator() { return validator_.get(); }
  /// Runs only while there is an observer.
  [[nodiscard]] const HoldTimer& hold_timer() const { return hold_timer_; }

 private:
  [[noreturn]] void fail_on_purpose(std::source_location where);
  void require_usable(std::source_location where);
  std::vector<Result> send(std::vector<Statement> statements);
  std::vector<Result> send_with_commit(std::vector<Statement> statements,
                                       std::source_location where);
  void roll_back_to(const std::string& savepoint, std::source_location where);

  pg::Channel& channel_;
  pg::Session* owned_ = nullptr;  // the same as channel_, or null if that is borrowed
  AttemptContext context_;
  pg::Deadline started_at_ = pg::Clock::now();
  std::vector<Statement> deferred_;
  Callbacks callbacks_;
  std::unique_ptr<Validator> validator_;
  HoldTimer hold_timer_;
  bool looking_up_ = false;
  bool has_sent_ = false;
  bool has_snapshot_ = false;  // for certain
  std::exception_ptr failure_;
  bool ended_by_caller_ = false;
  bool committed_ = false;
  int execs_ = 0;
  int savepoint_depth_ = 0;
  std::size_t savepoints_made_ = 0;
};

}  // namespace unknot::detail
