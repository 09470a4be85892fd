// One exchange of one client, with what the server showed just after it.
#pragma once

#include <cstdint>
#include <vector>

#include "footprint/footprint.hpp"
#include "record/recording.hpp"
#include "wire/exchange.hpp"

namespace unknot::tool {

struct RecordedClient {
  std::uint32_t database = 0;
  std::size_t timeline = 0;
  std::vector<std::string> settings{};  ///< its start-up parameters, as SQL
};

struct Observation {
  std::shared_ptr<const RecordedClient> client{};
  Exchange exchange{};
  bool is_farewell = false;
  /// All that it wrote to the WAL lies between these.
  std::int64_t start = 0;
  std::int64_t end = 0;
  bool was_alone = false;  ///< no other client was busy meanwhile

  /// From pg_locks, if that was asked.
  bool has_locks = false;
  std::vector<std::uint32_t> xids{};
  std::vector<std::pair<std::uint32_t, TableLock>> relation_locks{};
  std::vector<Lock> advisory_locks{};
};

}  // namespace unknot::tool
