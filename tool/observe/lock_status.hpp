// Reads the columns of pg_locks.
#pragma once

#include <string>
#include <string_view>

#include <unknot/result.hpp>

#include "order/modes.hpp"
#include "values/advisory_label.hpp"

namespace unknot::tool {

inline TableLock table_mode_named(std::string_view name) {
  return detail::server_mode(name).value_or(TableLock::access_share);
}

/// "42" or "(1, 2)".
inline std::string advisory_key_in(const Row& row) {
  return detail::advisory_label(row.get<std::uint32_t>("classid"), row.get<std::uint32_t>("objid"),
                                row.get<int>("objsubid") == 2);
}

}  // namespace unknot::tool
