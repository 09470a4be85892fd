#include "lab/offered_rows.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "lab/stepper.hpp"

namespace unknot::tool {
namespace {

// INFO reaches the client whatever client_min_messages is. The settings make the text lossless.
constexpr std::string_view offer_function_sql = R"(
  SET LOCAL session_replication_role = replica;
  CREATE OR REPLACE FUNCTION unknot_probe.report_offer() RETURNS trigger LANGUAGE plpgsql
    SET datestyle = iso SET extra_float_digits = 1 SET client_min_messages = error AS $$
  BEGIN
    RAISE INFO USING ERRCODE = '{}', MESSAGE = tg_relid, DETAIL = new::text,
                     HINT = pg_catalog.pg_current_wal_insert_lsn() - '0/0';
    RETURN new;
  END $$;)";

constexpr std::string_view offer_trigger_sql = R"(
  CREATE OR REPLACE TRIGGER "{0}" BEFORE INSERT ON {1} FOR EACH ROW
    WHEN (pg_catalog.current_setting('unknot.reports_offers', true) = 'on')
    EXECUTE FUNCTION unknot_probe.report_offer();
  ALTER TABLE ONLY {1} ENABLE ALWAYS TRIGGER "{0}";)";

using RowName = std::pair<std::string, std::string>;  // a table and an address

/// Replaces each offered row by its keys.
void read_offered_keys(Connection& connection, const Catalog& catalog, Footprint& step) {
  std::map<std::string, std::vector<Lock>> by_table;
  for (Lock& offer : std::exchange(step.offered, {})) {
    by_table[offer.table].push_back(std::move(offer));
  }
  for (const auto& [name, offers] : by_table) {
    const Relation& table = *catalog.by_name(name);
    const std::vector<UniqueIndex>& indexes = table.unique_indexes;
    std::vector<std::string> rows;
    std::ranges::transform(offers, std::back_inserter(rows), &Lock::row);
    const std::string sql = fmt::format("SELECT {} FROM {} ORDER BY unknot_place",
                                        labels_sql(indexes), given_rows_sql(connection, table));
    const auto labels = connection.exec(sql, rows).column<KeyLabels>();
    for (std::size_t place = 0; place < offers.size(); ++place) {
      for (Lock& key : keys_of_row(table, indexes, rows[place], labels.at(place))) {
        key.position = offers[place].position;
        key.ordinal = offers[place].ordinal;
        key.is_passing = true;
        key.is_checked_late = false;
        step.offered.push_back(std::move(key));
      }
    }
  }
}

/// The keys of the rows that any step locks, in the tables that any step offers rows to.
std::vector<Lock> existing_keys(Connection& connection, const Catalog& catalog,
                                const std::vector<Footprint*>& steps) {
  std::map<std::string, std::vector<std::string>> addresses;
  for (const Footprint* step : steps) {
    for (const Lock& offer : step->offered) {
      addresses.try_emplace(offer.table);
    }
  }
  for (const Footprint* step : steps) {
    for (const Lock& lock : step->locks) {
      if (lock.kind == Lock::Kind::row && !lock.is_on_new_row() && addresses.contains(lock.table)) {
        addresses[lock.table].push_back(lock.id);
      }
    }
  }
  std::vector<Lock> keys;
  for (const auto& [name, of_table] : addresses) {
    const Relation& table = *catalog.by_name(name);
    const std::vector<UniqueIndex>& indexes = table.unique_indexes;
    const std::string sql = fmt::format(
        "SELECT ctid, unknot_row::text, {} FROM ONLY {} AS unknot_row WHERE ctid = ANY ($1::tid[])",
        labels_sql(indexes), table.sql);
    for (const Row row : connection.exec(sql, of_table)) {
      const auto [address, text, labels] = row.as<std::string, std::string, KeyLabels>();
      for (Lock& key : keys_of_row(table, indexes, text, labels)) {
        key.existing_row = address;
        key.is_checked_late = false;
        keys.push_back(std::move(key));
      }
    }
  }
  return keys;
}

/// The offers that came to nothing: the row did not go in, nor did DO UPDATE lock another.
std::vector<Lock> passing_keys(const Footprint& step) {
  // The table's records in the WAL, by position. A row's own comes before the next is offered.
  std::map<std::string, std::multimap<std::int64_t, const Lock*>> records;
  for (const Lock& lock : step.locks) {
    records[lock.table].emplace(lock.position, &lock);
  }
  std::set<std::size_t> settled;
  for (const Lock& offer : step.offered) {
    const auto& of_table = records[offer.table];
    const auto next = of_table.lower_bound(offer.position);
    if (next == of_table.end()) {
      continue;
    }
    for (auto [record, end] = of_table.equal_range(next->first); record != end; ++record) {
      const Lock& lock = *record->second;
      const bool is_its_key = offer.id.empty() ? lock.row == offer.row : lock.id == offer.id;
      if (lock.kind == Lock::Kind::row ? lock.id == offer.existing_row
                                       : lock.index == offer.index && is_its_key) {
        settled.insert(offer.ordinal);
      }
    }
  }
  std::vector<Lock> passing = step.offered;
  std::erase_if(passing, [&](const Lock& offer) { return settled.contains(offer.ordinal); });
  return passing;
}

}  // namespace

void watch_offers(Connection& connection, const Catalog& catalog, const Tables& tables) {
  std::string sql = fmt::format(offer_function_sql, SteppedSession::report_sqlstate);
  for (const std::string& name : tables) {
    if (const Relation& table = *catalog.by_name(name);
        table.kind == 'r' && table.has_unique_index) {
      sql += fmt::format(offer_trigger_sql, offer_trigger_name, table.sql);
    }
  }
  connection.exec_script(sql);
}

std::vector<Lock> offered_rows(const std::vector<Error::Fields>& reports, const Catalog& catalog) {
  std::vector<Lock> offers;
  for (const Error::Fields& report : reports) {
    const auto oid = static_cast<std::uint32_t>(std::stoul(report.message));
    if (const Relation* table = catalog.by_oid(oid)) {
      offers.push_back({.kind = Lock::Kind::unique_key,
                        .table = table->name,
                        .ordinal = offers.size(),
                        .row = report.detail,
                        .position = std::stoll(report.hint)});
    }
  }
  return offers;
}

void add_passing_keys(Connection& connection, const Catalog& catalog, KeyClasses& classes,
                      std::vector<std::vector<Footprint>>& footprints) {
  std::vector<Footprint*> steps;
  for (std::vector<Footprint>& session : footprints) {
    for (Footprint& step : session) {
      read_offered_keys(connection, catalog, step);
      steps.push_back(&step);
    }
  }
  std::vector<Lock> existing = existing_keys(connection, catalog, steps);
  footprints.push_back({{.locks = std::move(existing)}});
  classes.unify(connection, catalog, footprints);
  existing = std::move(footprints.back().front().locks);
  footprints.pop_back();

  std::map<LockIdentity, std::string> rows_by_key;
  for (const Lock& key : existing) {
    rows_by_key[key.identity()] = key.id.empty() ? "" : key.existing_row;
  }
  std::set<LockIdentity> passed;
  for (Footprint* step : steps) {
    for (Lock& offer : step->offered) {
      offer.existing_row = rows_by_key[offer.identity()];
    }
    std::vector<Lock> passing = passing_keys(*step);
    std::ranges::transform(passing, std::inserter(passed, passed.end()), &Lock::identity);
    // Before the rest, so that an offer stays ahead of a record at the same position.
    step->locks.insert(step->locks.begin(), passing.begin(), passing.end());
  }

  std::multimap<RowName, Lock> keys_by_row;
  for (const Lock& key : existing) {
    if (passed.contains(key.identity())) {
      keys_by_row.emplace(RowName{key.table, key.existing_row}, key);
    }
  }
  for (Footprint* step : steps) {
    for (const Lock& row : step->overwritten) {
      for (auto [key, end] = keys_by_row.equal_range({row.table, row.id}); key != end; ++key) {
        step->locks.emplace_back(key->second).position = row.position;
      }
    }
    std::ranges::stable_sort(step->locks, {}, &Lock::position);
  }
}

}  // namespace unknot::tool
