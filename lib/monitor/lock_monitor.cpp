#include <unknot/lock_monitor.hpp>

#include "monitor/snapshot.hpp"

namespace unknot {

LockMonitor::LockMonitor(std::string_view conninfo, MonitorOptions options,
                         std::source_location where)
    : probe_(std::make_shared<monitor::Probe>(conninfo, options.timeout, where)),
      all_locks_(options.all_locks) {}

LockSnapshot LockMonitor::snapshot(std::source_location where) {
  return monitor::take_snapshot(*probe_, all_locks_, where);
}

}  // namespace unknot
