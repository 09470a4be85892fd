#include "transaction/runner.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "access.hpp"
#include "pg/server_error.hpp"
#include "pg/session_pool.hpp"
#include "transaction/backoff.hpp"
#include "values/bounds.hpp"

namespace unknot::detail {
namespace {

using std::chrono::milliseconds;

constexpr int max_attempts_limit = 1'000'000;
constexpr milliseconds rollback_limit{5000};
constexpr milliseconds rollback_limit_after_deadline{100};

/// Marks this thread as being inside a callable on a pool.
class CallableScope {
 public:
  explicit CallableScope(const pg::SessionPool& pool) : pool_(&pool) { innermost = this; }
  CallableScope(const CallableScope&) = delete;
  CallableScope& operator=(const CallableScope&) = delete;
  ~CallableScope() { innermost = outer_; }

  static bool is_inside(const pg::SessionPool& pool) {
    const CallableScope* scope = innermost;
    while (scope != nullptr && scope->pool_ != &pool) {
      scope = scope->outer_;
    }
    return scope != nullptr;
  }

 private:
  static inline thread_local const CallableScope* innermost = nullptr;
  const pg::SessionPool* pool_;
  const CallableScope* outer_ = innermost;
};

std::string begin_sql(const TransactOptions& options) {
  std::string sql = "BEGIN";
  switch (options.isolation) {
    case Isolation::server_default:
      break;
    case Isolation::read_committed:
      sql += " ISOLATION LEVEL READ COMMITTED";
      break;
    case Isolation::repeatable_read:
      sql += " ISOLATION LEVEL REPEATABLE READ";
      break;
    case Isolation::serializable:
      sql += " ISOLATION LEVEL SERIALIZABLE";
      break;
  }
  return options.read_only ? sql + " READ ONLY" : sql;
}

void run_callbacks(const Callbacks& callbacks, std::source_location where) {
  std::exception_ptr first_failure;
  for (const auto& callback : callbacks) {
    try {
      callback();
    } catch (...) {
      first_failure = first_failure ? first_failure : std::current_exception();
    }
  }
  if (first_failure) {
    throw CallbackFailed{
        {.message = "the transaction committed, but an after-commit callback threw",
         .where = where,
         .cause = first_failure}};
  }
}

class Runner {
 public:
  Runner(pg::SessionPool& pool, const TransactOptions& options, pg::Deadline deadline,
         std::source_location where)
      : pool_(pool), options_(options), deadline_(deadline), where_(where) {}

  void run(const Work& work, const Settle& settle) {
    for (attempt_ = 1;; ++attempt_) {
      if (options_.cancel.stop_requested()) {
        throw Cancelled{
            {.message = fmt::format("the call was cancelled before attempt {}", attempt_),
             .where = where_,
             .cause = last_error_}};
      }
      try {
        attempt_and_settle(work, settle);
        break;
      } catch (const DeadlineExceeded& error) {
        throw_with_last_error(error.fields());
      } catch (const Error& error) {
        if (!is_retryable(error) || attempt_ == options_.max_attempts) {
          throw;
        }
        last_error_ = std::current_exception();
        pause_after(error);
      }
    }
    run_callbacks(callbacks_, where_);
  }

 private:
  void attempt_and_settle(const Work& work, const Settle& settle) {
    commit_sent_ = false;
    try {
      attempt(work);
    } catch (const pg::UnreplicatedCommit&) {
      throw;
    } catch (const OutcomeUnknown& doubt) {
      // One from the callable is about some other transaction.
      if (!settle || !commit_sent_) {
        throw;
      }
      if (!settle(doubt)) {
        std::rethrow_exception(doubt.cause());
      }
    }
  }

  void attempt(const Work& work) {
    Observer* observer = pool_.options().observer.get();
    if (observer != nullptr) {
      observer->on_attempt({.operation = options_.name, .attempt = attempt_});
    }
    const pg::SessionHandle session = pool_.acquire(deadline_, where_, options_.cancel);
    TransactionState state{
        *session,
        {.operation = options_.name,
         .number = attempt_,
         .isolation = options_.isolation,
         .observer = observer,
         .order = &Access::state(pool_.options().lock_order),
         .validation = pool_.options().validation,
         .run = {.deadline = deadline_, .prepare = may_prepare(), .stop = options_.cancel},
         .fail_at = planned_failure()}};
    state.defer({.text = begin_sql(options_), .where = where_});
    if (options_.lock_timeout) {
      // SET takes no snapshot, as SELECT set_config() would.
      const auto limit = options_.lock_timeout->count();
      state.defer({.text = fmt::format("SET LOCAL lock_timeout = {}", limit), .where = where_});
    }

    try {
      call(work, state);
      callbacks_ = state.take_callbacks();
      commit_sent_ = true;
      state.commit(where_);
      report_long_hold(state);
    } catch (...) {
      const std::exception_ptr fatal = state.fatal_failure();
      session->roll_back(rollback_deadline());
      report_long_hold(state);
      // A deadlock is still a deadlock after the callable has wrapped it in its own exception.
      if (fatal) {
        std::rethrow_exception(fatal);
      }
      throw;
    }
  }

  [[nodiscard]] pg::Deadline rollback_deadline() const {
    const pg::Deadline now = pg::Clock::now();
    return std::clamp(options_.cancel.stop_requested() ? now : deadline_,
                      now + rollback_limit_after_deadline, now + rollback_limit);
  }

  void call(const Work& work, TransactionState& state) const {
    const CallableScope scope{pool_};
    Transaction tx = Access::transaction(state);
    work(tx);
  }

  void report_long_hold(const TransactionState& state) const {
    const auto held = state.hold_timer().held();
    if (held > pool_.options().long_hold) {
      using std::chrono::microseconds;
      const auto outside = held - state.hold_timer().in_database();
      state.context().observer->on_long_hold(
          {.operation = options_.name,
           .held = std::chrono::ceil<microseconds>(held),
           .outside_database = std::chrono::ceil<microseconds>(outside),
           .where = where_});
    }
  }

  [[nodiscard]] std::optional<FailAt> planned_failure() const {
    const std::vector<FailAt>& points = pool_.options().fail_first_attempts;
    if (attempt_ > std::ssize(points) || attempt_ == options_.max_attempts) {
      return std::nullopt;
    }
    return points[static_cast<std::size_t>(attempt_ - 1)];
  }

  /// A stale prepared statement costs an attempt, so the last attempt uses none.
  [[nodiscard]] bool may_prepare() const {
    return pool_.options().prepare_statements && attempt_ < options_.max_attempts &&
           !holds<pg::StalePreparation>(last_error_);
  }

  template <class... Kinds>
  static bool is_one_of(const Error& error) {
    return ((dynamic_cast<const Kinds*>(&error) != nullptr) || ...);
  }

  [[nodiscard]] bool is_retryable(const Error& error) const {
    if (is_one_of<LockTimeout, LockNotAvailable>(error)) {
      return options_.retry_busy_locks;
    }
    if (is_one_of<ConnectionFailed>(error)) {
      return pool_.has_ever_connected();
    }
    return is_one_of<Deadlock, SerializationFailure, ConnectionLost, pg::StalePreparation>(error);
  }

  void pause_after(const Error& error) const {
    const auto delay = backoff(attempt_, options_.first_backoff, options_.max_backoff);
    if (pg::Clock::now() + delay >= deadline_) {
      throw_with_last_error(
          {.message = fmt::format("the deadline leaves no time for attempt {}", attempt_ + 1),
           .where = where_});
    }
    if (Observer* observer = pool_.options().observer.get()) {
      observer->on_retry(
          {.operation = options_.name, .attempt = attempt_, .cause = error, .delay = delay});
    }
    pg::sleep_unless_stopped(options_.cancel, delay);
  }

  [[noreturn]] void throw_with_last_error(Error::Fields fields) const {
    if (!fields.cause) {
      fields.cause = last_error_;
    }
    throw DeadlineExceeded{std::move(fields)};
  }

  pg::SessionPool& pool_;
  const TransactOptions& options_;
  pg::Deadline deadline_;
  std::source_location where_;
  int attempt_ = 0;
  bool commit_sent_ = false;
  std::exception_ptr last_error_;
  Callbacks callbacks_;
};

}  // namespace

void require_outside_transaction(Pool& pool, std::string_view call, std::string_view hint,
                                 std::source_location where) {
  if (CallableScope::is_inside(Access::sessions(pool))) {
    throw UsageError{
        {.message = fmt::format("{} was called inside a transaction on the same pool", call),
         .detail = "It would use another connection, outside that transaction and its locks.",
         .hint = std::string{hint},
         .where = where}};
  }
}

pg::Deadline start_clock(const TransactOptions& options, std::source_location where) {
  require_count("TransactOptions::max_attempts", static_cast<std::uint64_t>(options.max_attempts),
                1, max_attempts_limit, where);
  require_duration("TransactOptions::first_backoff", options.first_backoff, {}, where);
  require_duration("TransactOptions::max_backoff", options.max_backoff, {}, where);
  if (options.lock_timeout) {
    // To the server, 0 means no timeout.
    require_duration("TransactOptions::lock_timeout", *options.lock_timeout, milliseconds{1},
                     where);
  }
  if (!options.deadline) {
    return pg::no_deadline;
  }
  // A budget that the caller has already used up is an ordinary event, not a mistake.
  if (*options.deadline <= milliseconds{0}) {
    throw DeadlineExceeded{{.message = "the deadline had passed at the start", .where = where}};
  }
  require_duration("TransactOptions::deadline", *options.deadline, {}, where);
  return pg::Clock::now() + *options.deadline;
}

void run_with_retries(Pool& pool, const TransactOptions& options, pg::Deadline deadline,
                      const Work& work, std::source_location where, const Settle& settle) {
  require_outside_transaction(
      pool, "transact()",
      "Pass the Transaction down, nest with savepoint(), or use after_commit().", where);
  Runner{Access::sessions(pool), options, deadline, where}.run(work, settle);
}

void run_transaction(Pool& pool, const TransactOptions& options, const Work& work,
                     std::source_location where) {
  run_with_retries(pool, options, start_clock(options, where), work, where);
}

}  // namespace unknot::detail
