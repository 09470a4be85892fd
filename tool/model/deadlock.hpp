// A deadlock as plain data, however it was found. All the text in it may come from users.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/advice.hpp"
#include "model/call_site.hpp"
#include "model/lock_mode.hpp"

namespace unknot::tool {

enum class RelationKind { table, partitioned_table, view, materialized_view, sequence };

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
  RelationKind relation = RelationKind::table;
  /// For a key under an exclusion or a deferrable constraint: rivals write first, and then wait.
  bool is_checked_late = false;
  /// For a row: SQL constants for its table's key, if they are known.
  std::vector<std::string> values{};
  /// Where it sorts among the like locks of this deadlock, if that is known.
  std::int64_t rank = 0;

  bool operator==(const LockTarget&) const = default;
};

/// What made a statement take a lock that its own text does not ask for.
struct LockCause {
  enum class Kind { statement, foreign_key, cascade, trigger, unique_index, indirect };
  enum class Route { function, view, partition, column_default, unknown };

  Kind kind = Kind::statement;
  /// The constraints, triggers or index, separated by commas. Empty if unknown.
  std::string name{};
  Route route = Route::unknown;  ///< for `indirect`
  std::string action{};          ///< for a cascade, such as "ON DELETE SET NULL", if it is known
};

struct LockUse {
  LockTarget target{};
  LockMode mode{};
  LockCause cause{};
  /// The step of the timeline that took it or asks for it, if that is known.
  std::optional<std::size_t> step{};
  bool is_for_session = false;  ///< an advisory lock that outlasts its transaction
  /// If that step inserts rows: the rank of each one's key, in the index that leads to this lock.
  std::vector<std::int64_t> inserted_ranks{};
};

struct TimelineStep {
  enum class Effect { done, waits, waits_then_done, fails };

  std::size_t session = 0;  ///< an index into DeadlockCase::sessions
  std::string name{};       ///< "a1"
  std::string sql{};
  CallSite site{};
  Effect effect = Effect::done;
  bool commits_itself = false;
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

  // The rest is about its whole transaction, and is known only where unknot ran it.
  std::optional<std::size_t> first_step{};
  bool keeps_snapshot = false;  ///< above READ COMMITTED
  /// All its rows in the table where it waits, in key order. Empty if there are many.
  std::vector<LockUse> rows{};
  std::set<std::string> tables_written{};  ///< without their schemas
};

struct TableFacts {
  std::string sql{};  ///< its name as a statement would give it
  std::vector<std::string> columns{};
  /// The columns or expressions of a unique index over all its rows, as SQL. Empty if it has none.
  std::vector<std::string> key{};
  std::map<std::string, std::vector<std::string>> unique_indexes{};  ///< likewise, by name
  std::set<std::string> unique_columns{};  ///< those that a foreign key could refer to
  std::set<std::string> parents{};         ///< the tables that it refers to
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
  /// For the tables of the cycle, where unknot ran it.
  std::map<std::string, TableFacts> tables{};
  std::vector<Advice> tried_advice{};
};

}  // namespace unknot::tool
