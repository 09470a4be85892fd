// ON CONFLICT DO NOTHING waits for whoever is writing its key, yet may leave nothing in the WAL,
// and COPY leaves no addresses there. So a trigger in the scratch database reports each row that a
// statement offers to a table. It also makes COPY insert its rows one by one.
#pragma once

#include <string_view>
#include <vector>

#include "lab/footprint.hpp"
#include "lab/keys.hpp"
#include "observe/read_catalog.hpp"

namespace unknot::tool {

/// Triggers fire in the order of their names, and this one has to see the row last.
inline constexpr std::string_view offer_trigger_name = "~unknot_probe";
/// The trigger is silent in a session until it has run this.
inline constexpr std::string_view report_offers_sql = "SET unknot.reports_offers = on";

/// Adds the trigger to those of `tables` that have a unique index. It takes a superuser.
void watch_offers(Connection& connection, const Catalog& catalog, const Tables& tables);

/// From the trigger's notices: a key with no id for each row.
std::vector<Lock> offered_rows(const std::vector<Error::Fields>& reports, const Catalog& catalog);

/// Works out the keys of the offered rows. Those that a step only waited for join its locks, as do
/// the same keys where another step overwrites their row. The database must be in the starting
/// state.
void add_passing_keys(Connection& connection, const Catalog& catalog, KeyClasses& classes,
                      std::vector<std::vector<Footprint>>& footprints);

}  // namespace unknot::tool
