#include "lab/row_tracker.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace unknot::tool {
namespace {

constexpr std::uint32_t first_user_file_node = 16384;

}  // namespace

void RowTracker::catch_up(Connection& connection) {
  for (const HeapChange& change : read_wal(connection, position_)) {
    const auto window = std::ranges::upper_bound(windows_, change.position, {}, &Window::end);
    const Relation* table = catalog_.by_file_node(change.file_node);
    // A long value's pieces belong to a row that is locked anyway, and statistics are autovacuum's.
    if (table != nullptr ? table->kind == 't' : catalog_.holds_statistics(change.file_node)) {
      continue;
    }
    saw_catalog_change_ = saw_catalog_change_ || table == nullptr;
    if (window == windows_.end()) {
      continue;
    }
    const std::size_t session =
        sessions_by_xid_.try_emplace(change.xid, window->likeliest).first->second;
    Footprint* step = window->steps.at(session);
    step = step != nullptr ? step : window->steps.at(window->likeliest);
    if (table != nullptr) {
      apply(change, *table, session, *step);
    } else {
      const bool is_catalog = change.file_node < first_user_file_node;
      step->opaque = true;
      step->changes_catalog = step->changes_catalog || is_catalog;
      step->rows_in_new_files += is_catalog ? 0 : 1;
    }
  }
}

std::string RowTracker::origin(const std::string& table, const std::string& address) const {
  const RowIdentity row =
      identities_.at(catalog_.by_name(table)->oid, TupleAddress::parse(address));
  return row.is_new() ? names_of_new_rows_.at(row.number) : row.first_address().text();
}

std::string RowTracker::latest(const std::string& table, const std::string& address) const {
  return address.empty()
             ? address
             : identities_.latest(catalog_.by_name(table)->oid, TupleAddress::parse(address))
                   .text();
}

void RowTracker::apply(const HeapChange& change, const Relation& table, std::size_t session,
                       Footprint& step) {
  using Kind = HeapChange::Kind;
  if (change.kind != Kind::lock) {
    step.written.insert(table.name);
  }
  const bool inserts = change.kind == Kind::insert || change.kind == Kind::bulk_insert;
  const bool changes_key = change.kind == Kind::update && !change.is_hot &&
                           (change.mode == RowLock::update || table.has_subtle_index);

  const RowIdentity row = identities_.follow(table.oid, change);
  if (inserts) {
    names_of_new_rows_[row.number] =
        fmt::format("{} {} {}", Lock::new_row, session, rows_made_[session]++);
  } else {
    const Lock lock{.kind = Lock::Kind::row,
                    .table = table.name,
                    .id = origin(table.name, change.address.text()),
                    .mode = change.mode,
                    .mode_is_ceiling = change.mode_is_ceiling,
                    .position = change.position};
    if (change.kind != Kind::lock && !lock.is_on_new_row()) {
      step.overwritten.push_back(lock);
    }
    detail::Modes& held = held_by_xid_[{change.xid, lock.identity()}];
    if (!held.covers(lock.modes())) {
      step.locks.push_back(lock);
    }
    held = lock.mode_is_ceiling ? held : held | lock.modes();
  }

  if ((inserts || changes_key) && table.has_unique_index) {
    step.keyed.insert(table.name);
    step.locks.push_back(
        {.kind = Lock::Kind::unique_key,
         .table = table.name,
         .ordinal = rows_inserted_[&step]++,
         .address = change.kind == Kind::bulk_insert ? "" : change.new_address.text(),
         .position = change.position});
  }
}

}  // namespace unknot::tool
