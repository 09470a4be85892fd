// A deadlock as plain data, however it was found. All the text in it may come from users.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace unknot::tool {

struct LockTarget {
  enum class Kind { row, unique_key, table, advisory, other };

  Kind kind = Kind::table;
  /// With its schema, unless that is "public". Empty for an advisory lock.
  std::string table{};
  /// "id = 1" for a row or a unique key, "42" or "(1, 2)" for an advisory lock. Empty if unknown.
  /// For another kind of lock, the whole description.
  std::string key{};
  /// For a unique key.
  std::string index{};
  /// The table as a statement would name it, if that is known.
  std::string table_sql{};
  /// For a key under an exclusion or a deferrable constraint: rivals write first, and then wait.
  bool is_checked_late = false;

  bool operator==(const LockTarget&) const = default;
};

/// What made a statement take a lock that its own text does not ask for.
struct LockCause {
  enum class Kind { statement, foreign_key, cascade, trigger, unique_index, indirect };

  Kind kind = Kind::statement;  ///< `indirect`: through a function, a view or a partition
  /// The constraints, triggers or index, separated by commas. Empty if unknown.
  std::string name{};
};

struct LockUse {
  LockTarget target{};
  /// As SQL spells it: "FOR KEY SHARE" for rows, "ROW EXCLUSIVE" for tables, "SHARED" or
  /// "EXCLUSIVE" for advisory locks, and "INSERT" for unique keys.
  std::string mode{};
  LockCause cause{};
  /// The step of the timeline that took it or asks for it, if that is known.
  std::optional<std::size_t> step{};
};

struct TimelineStep {
  enum class Effect { done, waits, waits_then_done, fails };

  std::size_t session = 0;  ///< an index into DeadlockCase::sessions
  std::string name{};       ///< "a1"
  std::string sql{};
  std::string origin{};  ///< "pay.sql:3", or empty
  Effect effect = Effect::done;
};

struct DeadlockSession {
  std::string name{};
  /// unknot's own transaction, which stalls a statement halfway so that another overlaps it.
  bool is_gate = false;
};

/// Each party waits for the next one, and the last for the first.
struct DeadlockParty {
  std::size_t session = 0;
  /// What the previous party is waiting for. Empty if this one is merely ahead of it in a queue.
  std::optional<LockUse> holds{};
  LockUse waits_for{};
  /// It does hold that, but the server cannot show since when.
  bool holds_unseen = false;
};

struct DeadlockCase {
  std::vector<DeadlockSession> sessions{};
  std::vector<TimelineStep> timeline{};
  std::vector<DeadlockParty> cycle{};
  /// The session that got SQLSTATE 40P01, and the server's DETAIL.
  std::optional<std::size_t> victim{};
  std::string server_detail{};
  /// A handler in a function caught the error, so the client saw none.
  bool was_caught = false;
  /// Seen from outside, in a log or live: the timeline has only the statements that wait.
  bool only_waits = false;
};

}  // namespace unknot::tool
