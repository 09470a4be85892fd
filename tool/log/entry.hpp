// An entry of a log that is about locks, whatever the format.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "log/languages.hpp"
#include "model/log_summary.hpp"

namespace unknot::tool::logs {

struct Entry {
  Phrase kind = Phrase::deadlock;
  std::string message{};
  std::string detail{};
  std::string context{};
  std::string statement{};
  std::optional<LogTime> time{};
  /// 0 if the prefix does not give it.
  std::uint32_t pid = 0;
  std::string source{};
  std::size_t line = 0;
};

using EntrySink = std::function<void(Entry)>;

/// what() is the text that showed it.
struct UnknownLanguage : std::runtime_error {
  explicit UnknownLanguage(std::string_view evidence)
      : std::runtime_error(std::string{evidence.substr(0, 120)}) {}
};

/// Empty for a message that is not about locks. `sqlstate` may be empty. Throws UnknownLanguage.
std::optional<Phrase> kind_of_message(Label severity, std::string_view sqlstate,
                                      std::string_view message);

/// For a driver's error with no severity, such as "pq: deadlock detected": the message itself.
std::optional<std::string_view> driver_message_in(std::string_view line);

/// Adds to a field, up to a limit far above what the server writes about a deadlock.
void append_to_field(std::string& field, std::string_view text);

}  // namespace unknot::tool::logs
