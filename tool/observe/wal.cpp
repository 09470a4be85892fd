#include "observe/wal.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include <fmt/core.h>

namespace unknot::tool {
namespace {

// Only flushed WAL can be read, and a transactional message is the cheapest thing to commit.
constexpr std::string_view flush_wal_sql = R"(
  SELECT (pg_catalog.pg_logical_emit_message(true, 'unknot', '') - '0/0')::bigint,
         set_config('synchronous_commit', 'local', true))";

constexpr std::string_view wal_records_sql = R"(
  SELECT (start_lsn - '0/0')::bigint, xid::text::bigint, record_type, description, block_ref
  FROM unknot_probe.pg_get_wal_records_info('0/0'::pg_lsn + $1::numeric, '0/0'::pg_lsn + $2::numeric)
  WHERE resource_manager IN ('Heap', 'Heap2') AND ($3 OR block_ref LIKE (
    SELECT '%/' || oid || '/%' FROM pg_catalog.pg_database WHERE datname = current_database())))";

constexpr std::string_view keep_wal_sql = R"(
  SELECT pg_catalog.pg_create_physical_replication_slot('unknot_' || pg_backend_pid(), true, true))";

constexpr std::string_view release_wal_sql = R"(
  SELECT pg_catalog.pg_replication_slot_advance(slot_name, '0/0'::pg_lsn + $1::numeric)
  FROM pg_catalog.pg_replication_slots
  WHERE active_pid = pg_backend_pid() AND restart_lsn - '0/0' < $1::numeric - 16e6)";

/// The numbers that follow each occurrence of `label`.
std::vector<std::uint32_t> numbers_after(std::string_view text, std::string_view label) {
  std::vector<std::uint32_t> numbers;
  for (std::size_t at = text.find(label); at != std::string_view::npos; at = text.find(label, at)) {
    at = std::min(text.find_first_not_of(": ", at + label.size()), text.size());
    std::uint32_t number = 0;
    if (std::from_chars(text.data() + at, text.data() + text.size(), number).ec == std::errc{}) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

RowLock locked_mode(std::string_view flags) {
  const auto has = [&](std::string_view flag) {
    return flags.find(flag) != std::string_view::npos;
  };
  if (has("KEYS_UPDATED")) {
    return RowLock::update;
  }
  if (has("KEYSHR_LOCK")) {
    return has("EXCL_LOCK") ? RowLock::share : RowLock::key_share;
  }
  return RowLock::no_key_update;
}

}  // namespace

TupleAddress TupleAddress::parse(std::string_view text) {
  return {numbers_after(text, "(").at(0), numbers_after(text, ",").at(0)};
}

std::string TupleAddress::text() const {
  return fmt::format("({},{})", page, item);
}

std::optional<HeapChange> parse_heap_record(std::string_view type, std::string_view description,
                                            std::string_view block_references) {
  using Kind = HeapChange::Kind;
  type = type.substr(0, type.find('+'));  // "+INIT" marks a fresh page
  HeapChange change;
  if (type == "UPDATE" || type == "HOT_UPDATE") {
    change.kind = Kind::update;
    change.is_hot = type == "HOT_UPDATE";
  } else if (type == "DELETE") {
    change.kind = Kind::erase;
  } else if (type == "INSERT" || type == "MULTI_INSERT") {
    change.kind = type == "INSERT" ? Kind::insert : Kind::bulk_insert;
  } else if (type != "LOCK") {
    return std::nullopt;
  }

  // "rel tablespace/database/node fork main blk N". An update names its new page first. Pages of
  // the visibility map may follow.
  const auto path = numbers_after(block_references, "/");
  const auto pages = numbers_after(block_references, "fork main blk");
  const auto items = numbers_after(description, "off");
  const std::size_t items_needed = change.kind == Kind::update ? 2 : 1;
  if (path.size() < 2 || pages.empty() ||
      (change.kind != Kind::bulk_insert && items.size() < items_needed)) {
    throw Error{{.message = fmt::format("this server's WAL records are in an unknown form: {} {}",
                                        type, description)}};
  }
  change.database = path[0];
  change.file_node = path[1];
  if (change.kind != Kind::bulk_insert) {
    change.address = {pages.back(), items.front()};
    change.new_address = {pages.front(), items.back()};
  }
  change.mode = change.kind == Kind::erase ? RowLock::update : locked_mode(description);
  if (change.kind == Kind::update) {
    change.mode = std::max(change.mode, RowLock::no_key_update);
  }
  change.mode_is_ceiling =
      change.kind == Kind::lock && description.find("IS_MULTI") != std::string_view::npos;
  return change;
}

std::optional<std::string> enable_wal_reading(Connection& connection) {
  if (connection.exec("SHOW server_version_num").value<int>() < 150'000) {
    return "the server is older than version 15";
  }
  try {
    // The scratch copy of a template may have the extension somewhere else.
    connection.exec_script(R"(
      DROP EXTENSION IF EXISTS pg_walinspect CASCADE;
      CREATE SCHEMA IF NOT EXISTS unknot_probe;
      CREATE EXTENSION pg_walinspect SCHEMA unknot_probe)");
    return std::nullopt;
  } catch (const ConnectionLost&) {
    throw;
  } catch (const Error& error) {
    return "the extension pg_walinspect, which takes a superuser, could not be installed (" +
           error.message() + ")";
  }
}

std::vector<HeapChange> read_wal(Connection& connection, std::int64_t& position, WalScope scope) {
  const auto end = connection.exec(flush_wal_sql).row().get<std::int64_t>(0);
  std::vector<HeapChange> changes;
  for (const Row row : connection.exec(wal_records_sql, std::exchange(position, end), end,
                                       scope == WalScope::every_database)) {
    const auto [start, xid, type, description, blocks] =
        row.as<std::int64_t, std::uint32_t, std::string, std::optional<std::string>, std::string>();
    if (auto change = parse_heap_record(type, description.value_or(""), blocks)) {
      change->position = start;
      change->xid = xid;
      changes.push_back(*change);
    }
  }
  return changes;
}

void keep_wal(Connection& connection) {
  try {
    connection.exec(keep_wal_sql);
  } catch (const ConnectionLost&) {
    throw;
  } catch (const Error&) {
    return;  // the server has no slot to spare, and reading will fail if the WAL is gone
  }
}

void release_wal(Connection& connection, std::int64_t position) {
  connection.exec(release_wal_sql, position);
}

}  // namespace unknot::tool
