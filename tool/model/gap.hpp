// Something that a recording or its analysis could not see, and that may hide a finding.
#pragma once

#include <string>

namespace unknot::tool {

struct Gap {
  /// Recordings store these numbers.
  enum class Kind {
    connection_ended = 0,  ///< subject: why
    locks_unread = 1,      ///< subject: the error
    wal_unread = 2,        ///< subject: the error
    recording_too_large = 3,
    too_many_row_locks = 4,
    unlogged_table = 5,  ///< subject: its name
    not_replayed = 6,    ///< subject: why
    out_of_time = 7,
    too_many_cycles = 8,
    not_raced = 9,  ///< subject: why
  };

  Kind kind = Kind::out_of_time;
  std::string subject{};

  auto operator<=>(const Gap&) const = default;
};

}  // namespace unknot::tool
