// A recorded transaction with its locks: as the recording saw them, or as a survey did.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/deadlock.hpp"
#include "predict/table_keys.hpp"
#include "record/recording.hpp"

namespace unknot::tool {

struct LockPlace {
  std::size_t step = 0;
  std::size_t lock = 0;

  auto operator<=>(const LockPlace&) const = default;
};

struct RowValues {
  std::map<std::string, std::string> columns{};
  Columns key_columns{};
  std::set<std::string> numeric_columns{};
  std::string whole{};  ///< as a literal of the table's type; empty if it is long
};

/// A lock on something that has a key, and where that key stands among the transaction's others.
/// Two transactions on different rows are compared by these.
struct KeyedLock {
  enum class Kind { row, upserted_key, advisory };

  Kind kind = Kind::row;
  LockPlace place{};
  /// Keys are ranked within a family, which for rows is their table.
  std::string family{};
  std::string table{};  ///< that statements name; empty for an advisory lock
  std::string id{};     ///< unique within its family
  RowValues values{};
  detail::Modes modes{};
  std::size_t from_lowest = 0;
  std::size_t from_highest = 0;
  /// For an advisory key that is made from a row's key: what such keys have in common.
  std::string recipe{};

  [[nodiscard]] bool is_exclusive() const { return modes.conflicts_with(modes); }
};

/// What another run of the same code could do, beyond doing the same on other rows.
struct Variation {
  /// Its upserts meet the other's.
  bool shares_keys = false;
  /// It has rows of its own in these tables, so they guard nothing.
  Tables own_tables{};
  /// It takes this family's keys, which the code does not sort, in reverse.
  std::optional<std::string> reversed{};
  /// The code may sort those after all, but for one that always comes first or last.
  bool is_doubtful = false;
};

struct Specimen {
  const Sample* sample = nullptr;
  StartingState state{};
  std::vector<Footprint> steps{};
  Variation variation{};
  std::vector<KeyedLock> keyed{};  ///< in the order taken, once it has been ranked

  /// The rest comes from a survey, in which a row's id is its key, such as "id = 1".
  bool is_surveyed = false;
  std::shared_ptr<const SchemaKeys> schema{};
  std::vector<std::string> sql{};                                   ///< for each statement
  std::map<std::pair<std::string, std::string>, RowValues> rows{};  ///< by table and id
  std::map<LockPlace, LockCause> causes{};
  /// Why `steps` stops short, if it does.
  std::string failure{};
  /// A statement found no rows where the recorded one had found some.
  bool misses_rows = false;

  [[nodiscard]] const Lock& at(LockPlace place) const {
    return steps.at(place.step).locks.at(place.lock);
  }
  /// Empty for its end.
  [[nodiscard]] std::string_view sql_at(std::size_t step) const {
    return step < sql.size() ? std::string_view{sql[step]} : "";
  }
};

}  // namespace unknot::tool
