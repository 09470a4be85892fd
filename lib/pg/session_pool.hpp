// What stands behind Pool. It has `size` slots, each of them idle, lent, being connected or free.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <thread>
#include <vector>

#include <unknot/pool.hpp>

#include "pg/deadline.hpp"
#include "pg/session.hpp"

namespace unknot::pg {

class SessionPool : public std::enable_shared_from_this<SessionPool> {
 public:
  SessionPool(std::string conninfo, PoolOptions options);

  SessionHandle acquire(Deadline deadline, std::source_location where,
                        const std::stop_token& stop = {});

  [[nodiscard]] const std::string& conninfo() const { return conninfo_; }
  [[nodiscard]] const PoolOptions& options() const { return options_; }
  /// Until then, a failure to connect is more likely a wrong address than an outage.
  [[nodiscard]] bool has_ever_connected() const { return has_ever_connected_; }

 private:
  /// A slot with its connection, or null for a slot that still has to be connected.
  using Slot = std::unique_ptr<Session>;
  struct Waiter {
    std::condition_variable_any served;
    std::optional<Slot> slot;
  };

  struct Loan {
    const Session* session = nullptr;
    std::thread::id thread;
    std::source_location where;
  };

  Slot take_slot(const RunOptions& limits, std::source_location where);
  [[noreturn]] void refuse_waiter(const RunOptions& limits, std::source_location where) const;
  void note_loan(const Session& session, std::source_location where);
  void end_loan(const Session& session);
  void give_back(Slot slot);
  SessionHandle lend(Slot slot);
  SessionHandle connect_slot(std::source_location where);
  SessionHandle connect_slot_within(const RunOptions& limits, std::source_location where);
  void end_orphans(Session& session, const RunOptions& limits, std::source_location where);

  const std::string conninfo_;
  const PoolOptions options_;
  std::atomic<bool> has_ever_connected_ = false;

  std::mutex mutex_;
  std::vector<Slot> idle_;
  std::size_t free_slots_;
  std::deque<Waiter*> waiters_;
  std::vector<Loan> loans_;
  std::vector<Backend> orphans_;  // server processes of connections that broke in use
};

}  // namespace unknot::pg
