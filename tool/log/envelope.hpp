// What syslog, journald, Docker and Kubernetes put around each line that the server writes.
#pragma once

#include <cstdint>
#include <string_view>

namespace unknot::tool::logs {

/// Its views are parts of the line.
struct Envelope {
  std::string_view text{};
  /// The service, or the host and the program. Empty for a bare line.
  std::string_view source{};
  /// Tells apart the entries of one source whose lines may be interleaved.
  std::string_view writer{};
  std::string_view time{};
  /// Syslog's number for this line within its entry, from 1. Otherwise 0.
  std::uint32_t part = 0;
  bool is_syslog = false;
};

Envelope open_envelope(std::string_view line);

}  // namespace unknot::tool::logs
