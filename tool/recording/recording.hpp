// All that is known of one run of an application. It names no live database.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/deadlock.hpp"
#include "model/gap.hpp"
#include "sql/form.hpp"

namespace unknot::tool {

using Value = std::optional<std::string>;

struct Parameter {
  Value value{};
  std::uint32_t type = 0;  ///< an OID, or 0 if nobody said
  bool is_binary = false;
};

struct AnswerColumn {
  std::string name{};
  std::uint32_t type = 0;
  bool is_binary = false;

  auto operator<=>(const AnswerColumn&) const = default;
};

struct Answer {
  /// Rows and bytes beyond these are not kept, and so not compared in a replay.
  static constexpr std::size_t most_rows = 1'000;
  static constexpr std::size_t longest_value = 200;

  std::string tag{};       ///< empty if it failed, or the client stopped reading
  std::string sqlstate{};  ///< if it failed
  std::shared_ptr<const std::vector<AnswerColumn>> columns{};
  std::string cells{};  ///< packed: see values.hpp
};

struct SeenLock {
  /// A unique key stands for the rows that the statement inserted into the table.
  LockTarget::Kind kind = LockTarget::Kind::table;
  LockMode mode{};
  std::uint32_t table = 0;  ///< an index into Recording::tables
  /// A row keeps its number through updates, and a newer row has a greater one.
  std::uint64_t row = 0;
  bool is_own_row = false;  ///< its transaction inserted it
  std::string advisory_key{};
};

struct Statement {
  std::shared_ptr<const std::string> sql{};
  std::shared_ptr<const SqlForm> form{};  ///< follows from the SQL, so a file leaves it out
  std::vector<Parameter> parameters{};
  std::string copy_data{};
  Answer answer{};
  SharedSite site{};  ///< null if it is not known
  /// Those that it did not hold before. Outside a transaction, table locks are gone too soon.
  std::vector<SeenLock> locks{};
  std::vector<std::string> freed{};  ///< advisory keys
  bool may_have_written = false;
  /// In microseconds since the recording began. Statements that were sent together share them.
  std::int64_t started = 0;
  std::int64_t ended = 0;
};

struct RecordedTransaction {
  std::size_t session = 0;
  std::string application{};
  std::vector<Statement> statements{};  ///< with BEGIN and its end, if it had them
  bool commits = false;
  std::int64_t abandoned_at = 0;  ///< when its client left, if it was still open
  bool is_under_trial = false;  ///< it is of the migration that is being judged, and is never saved
};

/// One connection waited for a lock that another held while it was idle. Neither statement has its
/// parameters, and the waiter's times are those of the wait.
struct RecordedHang {
  Statement holder{};
  Statement waiter{};
};

struct RecordedSession {
  std::size_t database = 0;
  /// From its start-up packet, its role and its database.
  std::vector<std::pair<std::string, std::string>> settings{};
};

struct RecordedDatabase {
  std::string name{};
  /// The tables, views and indexes that it had before the recording.
  std::set<NamedTable> old_relations{};
  /// A pg_dump archive of how it was at the first connection. Empty if it held nothing.
  std::string dump{};
  bool has_statistics = false;
  std::string obstacle{};  ///< why there is no dump, if there should be one
};

struct RecordedTable {
  NamedTable name{};
  bool is_unlogged = false;
  bool has_deferred_trigger = false;

  auto operator<=>(const RecordedTable&) const = default;
};

struct Recording {
  /// Stands for a table that came and went, or was emptied, before its name could be read.
  static constexpr std::uint32_t unknown_table = 0;

  std::vector<RecordedDatabase> databases{};
  std::vector<RecordedSession> sessions{};
  std::vector<RecordedTable> tables{RecordedTable{}};
  std::set<std::string> roles{};
  std::string locale{};  ///< of the private server, if one was chosen
  int command_status = 0;
  std::vector<RecordedTransaction> transactions{};  ///< in the order in which they ended
  std::vector<RecordedHang> hangs{};
  std::set<Gap> gaps{};

  [[nodiscard]] std::size_t database_of(const RecordedTransaction& transaction) const {
    return sessions.at(transaction.session).database;
  }
};

/// Adds another run, such as a shard of the same suite. Its databases stay its own.
void append(Recording& whole, Recording part);

}  // namespace unknot::tool
