// The statements of one exchange, with what the server showed just after it.
#pragma once

#include <cstdint>
#include <vector>

#include "recording/recording.hpp"

namespace unknot::tool {

struct RecordedClient {
  std::uint32_t database = 0;  ///< its OID
  std::size_t session = 0;
};

struct HeldLocks {
  std::vector<std::pair<std::uint32_t, TableLock>> relations{};
  std::vector<std::pair<std::string, AdvisoryLock>> advisory{};

  auto operator<=>(const HeldLocks&) const = default;
};

struct Observation {
  RecordedClient client{};
  std::vector<Statement> statements{};
  std::string application{};
  bool is_idle = true;
  bool has_failed = false;
  bool is_farewell = false;
  std::int64_t left_at = 0;  ///< for a farewell, as Statement::ended
  /// All that it wrote to the WAL lies between these.
  std::int64_t start = 0;
  std::int64_t end = 0;
  bool was_alone = false;  ///< no other client was busy meanwhile
  std::shared_ptr<const HeldLocks> held{};
  std::vector<std::uint32_t> xids{};  ///< if pg_locks was asked
};

}  // namespace unknot::tool
