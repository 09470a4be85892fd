// Row locks are not in pg_locks, but each is written to the WAL, in order, whatever took it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/connection.hpp>
#include <unknot/row_locks.hpp>

namespace unknot::tool {

struct TupleAddress {
  std::uint32_t page = 0;
  std::uint32_t item = 0;  ///< from 1

  static TupleAddress parse(std::string_view text);
  static TupleAddress from_number(std::uint64_t number) {
    return {static_cast<std::uint32_t>(number >> 16U),
            static_cast<std::uint32_t>(number & 0xFFFFU)};
  }

  /// "(page,item)"
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::uint64_t number() const { return (std::uint64_t{page} << 16U) | item; }
};

struct HeapChange {
  enum class Kind { lock, update, erase, insert, bulk_insert };

  Kind kind = Kind::lock;
  std::int64_t position = 0;  ///< in the WAL
  std::uint32_t xid = 0;
  std::uint32_t database = 0;
  std::uint32_t file_node = 0;
  TupleAddress address{};
  TupleAddress new_address{};  ///< after an update
  RowLock mode = RowLock::update;
  bool mode_is_ceiling = false;
  bool is_hot = false;  ///< an update that changed no indexed column
};

/// Reads one row of pg_get_wal_records_info(), as versions 15 to 18 print it.
std::optional<HeapChange> parse_heap_record(std::string_view type, std::string_view description,
                                            std::string_view block_references);

/// Installs pg_walinspect in this database. Returns why the WAL cannot be read, if it cannot.
std::optional<std::string> enable_wal_reading(Connection& connection);

inline constexpr std::string_view wal_position_sql =
    "SELECT (pg_catalog.pg_current_wal_insert_lsn() - '0/0')::bigint";

enum class WalScope { this_database, every_database };

/// The changes from `position` until now, to which `position` is then moved.
std::vector<HeapChange> read_wal(Connection& connection, std::int64_t& position,
                                 WalScope scope = WalScope::this_database);

/// Stops checkpoints from recycling the WAL from now on, for as long as the connection lasts.
void keep_wal(Connection& connection);
/// Lets them have what lies before `position`.
void release_wal(Connection& connection, std::int64_t position);

}  // namespace unknot::tool
