#include "log/entry.hpp"

#include <array>
#include <cctype>

#include "log/log_time.hpp"
#include "log/phrases.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t longest_field = 128U << 10U;
constexpr std::size_t longest_lock_message = 400;

struct LockError {
  Phrase phrase;
  std::string_view sqlstate;
};
// In some languages a cancellation's words start those of a lock timeout, so it comes last.
constexpr std::array<LockError, 5> lock_errors{{{Phrase::deadlock, "40P01"},
                                                {Phrase::lock_timeout, "55P03"},
                                                {Phrase::nowait_failure, "55P03"},
                                                {Phrase::serialization_failure, "40001"},
                                                {Phrase::cancellation, "57014"}}};

/// No language translates the name of a mode, and each gives milliseconds to three places.
bool is_about_a_wait(std::string_view message) {
  if (message.find("ShareLock") == std::string_view::npos &&
      message.find("ExclusiveLock") == std::string_view::npos) {
    return false;
  }
  for (; !message.empty(); message.remove_prefix(1)) {
    if (starts_like(message, "9.999") || starts_like(message, "9,999")) {
      return true;
    }
  }
  return false;
}

std::optional<Phrase> kind_of_log_message(std::string_view message) {
  // This rules out "statement:" and "duration:", which are nearly all of a busy log.
  if (message.size() > longest_lock_message || message.find(':') != std::string_view::npos) {
    return std::nullopt;
  }
  for (const Phrase phrase : {Phrase::still_waiting, Phrase::acquired, Phrase::detected_deadlock}) {
    if (match(phrase, message)) {
      return phrase;
    }
  }
  if (is_about_a_wait(message) && !match(Phrase::other_lock_message, message)) {
    throw UnknownLanguage{message};
  }
  return std::nullopt;
}

/// So that RAISE 'deadlock detected by my code' is not taken for one.
bool ends_message(std::string_view rest) {
  const std::size_t next = rest.find_first_not_of(' ');
  return next == std::string_view::npos || match(Phrase::position, rest) ||
         std::ispunct(static_cast<unsigned char>(rest[next])) != 0 ||
         std::isupper(static_cast<unsigned char>(rest[next])) != 0;
}

std::optional<Phrase> kind_of_error(std::string_view sqlstate, std::string_view message) {
  for (const LockError& error : lock_errors) {
    const auto found = match(error.phrase, message);
    if (found && (sqlstate.empty() || sqlstate == error.sqlstate) &&
        (error.phrase != Phrase::deadlock || ends_message(found->rest))) {
      return error.phrase;
    }
  }
  // An application can raise these with words of its own.
  if (sqlstate == "40P01") {
    return Phrase::deadlock;
  }
  return sqlstate == "40001" ? std::optional{Phrase::serialization_failure} : std::nullopt;
}

}  // namespace

std::optional<Phrase> kind_of_message(Label severity, std::string_view sqlstate,
                                      std::string_view message) {
  if (severity == Label::log) {
    return kind_of_log_message(message);
  }
  return severity == Label::error ? kind_of_error(sqlstate, message) : std::nullopt;
}

std::optional<std::string_view> driver_message_in(std::string_view line) {
  line = line.substr(0, 1000);
  for (std::size_t at = 0; at < line.size(); at = std::min(line.find(' ', at), line.size()) + 1) {
    const std::string_view before = line.substr(0, at);
    const bool may_start = before.ends_with(": ") || before.ends_with(") ");
    if (may_start && kind_of_error("", line.substr(at))) {
      return line.substr(at);
    }
  }
  return std::nullopt;
}

void append_to_field(std::string& field, std::string_view text) {
  field += text.substr(0, longest_field - field.size());
}

}  // namespace unknot::tool::logs
