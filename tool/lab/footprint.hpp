// What one step locked, read and wrote.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "model/deadlock.hpp"
#include "order/modes.hpp"

namespace unknot::tool {

struct Lock {
  using Kind = LockTarget::Kind;
  /// Begins the id of each row that the starting state did not have.
  static constexpr std::string_view new_row = "new";

  Kind kind = Kind::table;
  std::string table{};
  /// A row's address in the starting state, a unique key's value (empty if unread), an advisory
  /// key.
  std::string id{};
  std::string index{};  ///< of a unique key
  LockMode mode{};
  /// Several transactions share the row, and the WAL gives only the strongest of their modes.
  bool mode_is_ceiling = false;
  /// For a unique key: which of the step's inserted rows it is, that row's address, and its text.
  std::size_t ordinal = 0;
  std::string address{};
  std::string row{};
  bool is_checked_late = false;  ///< for a key under an exclusion or a deferrable constraint
  std::int64_t position = 0;     ///< in the WAL, for a row or a key
  /// For a key that ON CONFLICT DO NOTHING did not insert: it waits for whoever is writing that
  /// key, and then holds nothing.
  bool is_passing = false;
  /// For a key: the row that has it in the starting state, where that is known.
  std::string existing_row{};
  /// For a key: where its index sorts it, among the keys of the transactions under check.
  std::int64_t rank = 0;

  [[nodiscard]] auto identity() const { return std::tuple{kind, table, id, index}; }
  [[nodiscard]] detail::Modes modes() const { return modes_of(mode); }
  [[nodiscard]] bool conflicts_with(const Lock& other) const {
    return kind == other.kind && id == other.id && table == other.table && index == other.index &&
           modes().conflicts_with(other.modes());
  }
  [[nodiscard]] bool is_on_new_row() const { return kind == Kind::row && id.starts_with(new_row); }
  /// Whether the WAL tells when it was taken within its statement.
  [[nodiscard]] bool is_ordered() const { return kind == Kind::row || kind == Kind::unique_key; }
};

using LockIdentity = decltype(Lock{}.identity());
using Tables = std::set<std::string>;

struct Footprint {
  /// Those that it did not hold before. Rows and keys are in the order in which they were taken.
  std::vector<Lock> locks{};
  std::vector<LockIdentity> freed{};  ///< table and advisory locks
  /// The rows that it updated or deleted. Unlike a lock, that holds up an insert of their keys.
  std::vector<Lock> overwritten{};
  /// The keys of every row that it offered to a table, whether or not the row went in.
  std::vector<Lock> offered{};
  Tables read{};
  Tables written{};
  /// Tables in which it could wait for any writer, as an insert does for a rival's unique key.
  Tables keyed{};
  bool releases = false;
  bool commits = false;
  bool ends_transaction = false;  ///< none is open afterwards
  /// It did something that cannot be seen in full, such as DDL.
  bool opaque = false;
  /// It may have freed table or advisory locks before they could be seen.
  bool hides_locks = false;
  bool changes_catalog = false;
  /// How many rows it locked or wrote in tables that were made or emptied after the starting state.
  std::size_t rows_in_new_files = 0;
  /// As its last statement reported, so without those of triggers and cascades.
  std::optional<std::size_t> row_count{};
};

}  // namespace unknot::tool
