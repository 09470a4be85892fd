// Which of a recording's requests are worth racing, and against which others. A request is chosen
// if it shows something that no shorter one does, such as some read before some write. So their
// number grows with the variety of the code, and not with the length of the recording.
#pragma once

#include "race/requests.hpp"

namespace unknot::tool {

struct Heat {
  /// It runs at its own moment, on its own rows.
  const Request* host = nullptr;
  std::set<std::size_t> traits{};     ///< hashes of what it was chosen for
  bool is_reserve = false;            ///< for when the first with one of those cannot be replayed
  bool writes_what_it_reads = false;  ///< as far as its text shows
  std::vector<const Request*> rivals{};
};

/// In the order of their hosts.
std::vector<Heat> heats_among(const std::vector<Request>& requests, const Recording& recording);

/// The bare names of those that it writes, by its statements or by what they set off.
std::set<std::string> tables_written_by(const Request& request, const Recording& recording);

/// A hash of the locks that it asks for, and of its isolation level.
std::size_t protection_of(const Request& request);

}  // namespace unknot::tool
