// An entry of a log that is about locks, whatever the format.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "log/phrases.hpp"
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

/// The SQLSTATE that a verbose log puts first, if any, and the message.
std::pair<std::string_view, std::string_view> split_at_sqlstate(std::string_view text);

/// Empty for a message that is not about locks. `sqlstate` may be empty.
std::optional<Phrase> kind_of_message(Label severity, std::string_view sqlstate,
                                      std::string_view message);

/// For a message of no known kind: whether it is about locks all the same, in words, an encoding or
/// a wrapping that is not known.
bool is_strange_message(Label severity, std::string_view message);

/// The words of any event about locks, anywhere in a line.
std::optional<Match> lock_words_in(std::string_view line);
/// Whether they are a driver's error, such as "pq: deadlock detected", and not just a mention.
bool is_drivers_error(const Match& words, std::string_view line);

/// Adds to a field, up to a limit far above what the server writes about a deadlock.
void append_to_field(std::string& field, std::string_view text);

}  // namespace unknot::tool::logs
