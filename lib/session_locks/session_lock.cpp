#include <fmt/core.h>

#include <unknot/session_lock.hpp>

#include "access.hpp"
#include "locks/advisory_request.hpp"
#include "locks/waiting.hpp"
#include "order/modes.hpp"
#include "order/order_state.hpp"
#include "pg/session_pool.hpp"
#include "session_locks/acquisition.hpp"
#include "session_locks/keeper.hpp"
#include "transaction/runner.hpp"
#include "values/bounds.hpp"

namespace unknot {
namespace {

pg::Deadline validated_deadline(const SessionLockOptions& options, std::source_location where) {
  detail::require_not_skipping(options.wait, where);
  detail::require_duration("SessionLockOptions::silence_limit", options.silence_limit,
                           std::chrono::seconds{1}, where);
  if (options.wait.kind() != Wait::Kind::timeout) {
    return pg::no_deadline;
  }
  detail::require_duration("the lock's timeout", options.wait.limit(), std::chrono::milliseconds{1},
                           where);
  return pg::Clock::now() + options.wait.limit();
}

}  // namespace

std::string LockHolder::to_string() const {
  if (pid == 0) {
    return fmt::format("\"{}\" is held by a prepared transaction", lock);
  }
  return fmt::format("\"{}\" is held by server process {} (user {}{}{})", lock, pid, user,
                     client.empty() ? "" : ", from " + client,
                     application.empty() ? "" : ", " + application);
}

SessionLock::SessionLock(Pool& pool, const AdvisoryKeys& keys, const SessionLockOptions& options,
                         std::source_location where) {
  using namespace detail;
  // The server cannot see a deadlock that runs through two connections of one thread.
  require_outside_transaction(pool, "SessionLock", "Take it before transact(), or lock_advisory().",
                              where);
  require_count("the number of advisory keys", keys.items.size(), 1, max_advisory_keys, where);
  const pg::Deadline deadline = validated_deadline(options, where);
  const pg::SessionPool& sessions = Access::sessions(pool);
  const auto locks = place_advisory(all_in_mode(keys, options.mode),
                                    Access::state(sessions.options().lock_order).declared, where);

  const std::vector<Key> event_keys = to_event_keys(locks);
  const LockReport report{sessions.options().observer.get(),
                          {.operation = "session lock",
                           .kind = LockKind::advisory,
                           .keys = event_keys,
                           .mode = mode_name(options.mode),
                           .where = where}};

  auto session = std::make_unique<pg::Session>(sessions.conninfo(), where);
  Acquisition acquisition{*session, locks, options, deadline, where};
  const int backend_pid = acquisition.prepare_session();
  try {
    acquisition.take_locks();
    if (options.fencing) {
      fencing_token_ = acquisition.draw_fencing_token();
    }
  } catch (...) {
    unlock_all(*session);
    throw;
  }
  keeper_ = LockKeeper::start(std::move(session), backend_pid, options.silence_limit);
  lost_ = keeper_->lost();
  report.acquired(event_keys);
}

std::optional<SessionLock> SessionLock::try_acquire(Pool& pool, const AdvisoryKeys& keys,
                                                    SessionLockOptions options,
                                                    std::source_location where) {
  options.wait = Wait::nowait();
  try {
    return SessionLock{pool, keys, options, where};
  } catch (const LockNotAvailable&) {
    return std::nullopt;
  }
}

SessionLock& SessionLock::operator=(SessionLock&& other) noexcept {
  if (this != &other) {
    release();
    keeper_ = std::move(other.keeper_);
    lost_ = std::move(other.lost_);
    fencing_token_ = other.fencing_token_;
  }
  return *this;
}

std::int64_t SessionLock::fencing_token() const {
  if (!fencing_token_) {
    throw UsageError{{.message = "this lock was taken without a fencing token",
                      .hint = "Set SessionLockOptions::fencing."}};
  }
  return *fencing_token_;
}

void SessionLock::release() noexcept {
  if (const auto keeper = std::exchange(keeper_, nullptr)) {
    keeper->release();
  }
}

}  // namespace unknot
