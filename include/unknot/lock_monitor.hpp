// Who is blocking whom, across the whole server. A monitor has one connection of its own, so that
// it still works when a pool is exhausted. For one thread at a time.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/codec.hpp>

namespace unknot {

namespace monitor {
class Probe;
}

/// A text that is not known is empty.
struct SeenLock {
  /// `transaction`: the end of another one, over a unique key or a row that cannot be told.
  enum class Kind { row, table, advisory, transaction, other };

  Kind kind = Kind::other;
  /// With its schema, unless that is "public". "OID 16384" if it is in another database.
  std::string table{};
  /// "id = 1" or "(0,3)" for a row, "42" or "(1, 2)" for an advisory lock, or a description.
  std::string key{};
  /// As SQL spells it: "FOR UPDATE", "ACCESS EXCLUSIVE".
  std::string mode{};

  bool operator==(const SeenLock&) const = default;
};

struct SeenSession {
  /// 0 stands for all prepared transactions, as in pg_blocking_pids().
  int pid = 0;
  std::string database{};
  std::string user{};
  std::string application{};
  /// Without pg_read_all_stats, the fields from here to `state_changed` are empty for other roles.
  bool is_hidden = false;
  std::string client{};
  std::string state{};
  /// The last one, if the session is idle. Passwords in it are masked.
  std::string query{};
  std::optional<Timestamp> started{};
  std::optional<Timestamp> transaction_started{};
  std::optional<Timestamp> query_started{};
  std::optional<Timestamp> state_changed{};

  std::optional<SeenLock> waits_for{};
  std::chrono::microseconds waited{};
  /// Those that hold the lock, or are ahead in its queue.
  std::vector<int> blocked_by{};
  /// The identifiers of the prepared transactions among them.
  std::vector<std::string> blocked_by_prepared{};
  /// Only with MonitorOptions::all_locks. Row locks are in no list that the server keeps.
  std::vector<SeenLock> holds{};
};

struct LockSnapshot {
  /// By the server's clock, like the sessions' times.
  Timestamp taken{};
  /// Those that wait or block, by pid.
  std::vector<SeenSession> sessions{};
  /// Those that block others and wait for nobody.
  std::vector<int> roots{};
  /// In each, a session waits for the next. The server breaks one after deadlock_timeout.
  std::vector<std::vector<int>> cycles{};
  /// The age of the oldest transaction whose session is idle, whether it blocks anyone or not.
  std::chrono::microseconds oldest_idle_transaction{};
  /// How many of the server's client sessions this role may not see in full.
  std::size_t hidden_sessions = 0;
};

struct MonitorOptions {
  /// For one snapshot, connecting included.
  std::chrono::milliseconds timeout = std::chrono::seconds{5};
  /// Also lists every granted lock, and so every session that has one.
  bool all_locks = false;
};

class LockMonitor {
 public:
  /// `conninfo` is as for Connection. It connects when first needed, and again after a failure.
  explicit LockMonitor(std::string_view conninfo, MonitorOptions options = {},
                       std::source_location where = std::source_location::current());

  /// It never queues for a lock that it reports. Throws ConnectionFailed, ConnectionLost or
  /// DeadlineExceeded if the server does not answer in time.
  LockSnapshot snapshot(std::source_location where = std::source_location::current());

 private:
  std::shared_ptr<monitor::Probe> probe_;
  bool all_locks_;
};

}  // namespace unknot
