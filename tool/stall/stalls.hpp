// What a recording shows of hangs, of second connections and of locks held while idle.
#pragma once

#include "analysis/units.hpp"
#include "model/stall.hpp"

namespace unknot::tool {

/// Hangs first. A client that is idle for less than `shortest_idle` is no stall.
std::vector<Stall> find_stalls(const Workload& workload, std::chrono::microseconds shortest_idle);

/// The few that limit throughput most, by the time for which they are held in all.
std::vector<Contention> find_contention(const Workload& workload);

/// Whether another transaction could have to wait for it.
bool is_wanted_by_others(const SeenLock& lock);
/// With the key by which the statement picks the row, if it names just one.
LockTarget target_of(const SeenLock& lock, const Statement& taker, const Recording& recording);
SitedSql sited(const Statement& statement, const Workload& workload);

}  // namespace unknot::tool
