#include "log/log_time.hpp"

#include <algorithm>
#include <ctime>
#include <map>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "log/phrases.hpp"
#include "system/duration.hpp"

namespace unknot::tool::logs {
namespace {

namespace chrono = std::chrono;

/// Those with one common meaning. CST and IST have several.
std::optional<chrono::minutes> offset_of_abbreviation(std::string_view zone) {
  static const std::map<std::string_view, int> minutes{
      {"UTC", 0},    {"GMT", 0},     {"Z", 0},       {"WET", 0},    {"WEST", 60},  {"BST", 60},
      {"CET", 60},   {"CEST", 120},  {"MET", 60},    {"MEST", 120}, {"WAT", 60},   {"EET", 120},
      {"EEST", 180}, {"CAT", 120},   {"SAST", 120},  {"IDT", 180},  {"MSK", 180},  {"EAT", 180},
      {"PKT", 300},  {"WIB", 420},   {"HKT", 480},   {"AWST", 480}, {"JST", 540},  {"KST", 540},
      {"ACST", 570}, {"ACDT", 630},  {"AEST", 600},  {"AEDT", 660}, {"NZST", 720}, {"NZDT", 780},
      {"HST", -600}, {"AKST", -540}, {"AKDT", -480}, {"PST", -480}, {"PDT", -420}, {"MST", -420},
      {"MDT", -360}, {"CDT", -300},  {"EST", -300},  {"EDT", -240}, {"AST", -240}, {"ADT", -180},
      {"NST", -210}, {"NDT", -150}};
  const auto found = minutes.find(zone);
  return found == minutes.end() ? std::nullopt : std::optional{chrono::minutes{found->second}};
}

/// This machine's zone at about that time.
LogTime as_local(LogTime time) {
  const std::time_t seconds = time.clock.time_since_epoch() / chrono::seconds{1};
  std::tm local{};
  localtime_r(&seconds, &local);
  const std::time_t instant = seconds - local.tm_gmtoff;
  localtime_r(&instant, &local);
  time.zone = local.tm_zone;
  time.offset = chrono::minutes{local.tm_gmtoff / 60};
  return time;
}

/// These readers take what they read off the front of `text`.
void read_clock(std::string_view& text, LogTime& time) {
  time.clock += chrono::hours{number_in(text)} + chrono::minutes{number_in(text.substr(3, 2))};
  text.remove_prefix(5);
  if (starts_like(text, ":99")) {
    time.clock += chrono::seconds{number_in(text.substr(1, 2))};
    text.remove_prefix(3);
  }
  if (starts_like(text, ".9") || starts_like(text, ",999 ")) {
    std::string fraction{text.substr(1, digits_in(text.substr(1)))};
    text.remove_prefix(fraction.size() + 1);
    fraction.resize(6, '0');
    time.clock += chrono::microseconds{number_in(fraction)};
    time.has_fraction = true;
  }
}

void read_offset(std::string_view& text, LogTime& time) {
  // In a prefix such as "%t:%r", an address can follow the colon.
  const bool has_colon =
      starts_like(text, "_99:99") && !starts_like(text, "_99:999") && !starts_like(text, "_99:99.");
  std::size_t length = starts_like(text, "_9999") ? 5 : 3;
  length = has_colon ? 6 : length;
  const chrono::minutes offset =
      chrono::hours{number_in(text.substr(1, 2))} +
      chrono::minutes{length > 3 ? number_in(text.substr(length - 2, 2)) : 0};
  time.offset = text.starts_with('-') ? -offset : offset;
  time.zone = text.substr(0, length);
  text.remove_prefix(length);
}

void read_zone(std::string_view& text, LogTime& time) {
  text.remove_prefix(text.starts_with(' ') ? 1 : 0);
  if (starts_like(text, "+99") || starts_like(text, "-99")) {
    read_offset(text, time);
    return;
  }
  time.zone = text.substr(
      0, std::min<std::size_t>(text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 5));
  text.remove_prefix(time.zone.size());
  time.offset = offset_of_abbreviation(time.zone);
  if (!time.offset && !time.zone.empty() && as_local(time).zone == time.zone) {
    time = as_local(time);
    time.is_zone_assumed = true;
  }
}

std::optional<LogTime> read_date_and_time(std::string_view& text) {
  if (!starts_like(text, "9999-99-99")) {
    return std::nullopt;
  }
  const chrono::year_month_day date{chrono::year{static_cast<int>(number_in(text))},
                                    chrono::month{number_in(text.substr(5, 2))},
                                    chrono::day{number_in(text.substr(8, 2))}};
  text.remove_prefix(10);
  const bool has_clock = starts_like(text, "_99:99");
  if (!date.ok() || (has_clock && (text.substr(1, 2) > "24" || text[4] > '5'))) {
    return std::nullopt;
  }
  LogTime time{.clock = chrono::sys_days{date}};
  if (has_clock) {
    text.remove_prefix(1);
    read_clock(text, time);
  }
  read_zone(text, time);
  return time;
}

std::optional<LogTime> syslog_time(std::string_view text) {
  const std::size_t month =
      std::string_view{"JanFebMarAprMayJunJulAugSepOctNovDec"}.find(text.substr(0, 3));
  if (!starts_like(text, "___ _9 99:99:99") || month == std::string_view::npos) {
    return std::nullopt;
  }
  const chrono::month_day day{chrono::month{static_cast<unsigned>(month / 3) + 1},
                              chrono::day{number_in(text.substr(text[4] == ' ' ? 5 : 4))}};
  const chrono::year_month_day soon{chrono::floor<chrono::days>(chrono::system_clock::now()) +
                                    chrono::days{2}};
  const chrono::year year = soon.year() - chrono::years{soon.year() / day > soon ? 1 : 0};
  LogTime time{.clock = chrono::sys_days{year / day}};
  text.remove_prefix(7);
  read_clock(text, time);
  return as_local(time);
}

/// As a spreadsheet or Azure's portal writes it. Empty if the day and the month could be swapped.
std::optional<LogTime> spreadsheet_time(std::string_view text) {
  const std::size_t first_length = digits_in(text);
  const char separator = first_length < text.size() ? text[first_length] : ' ';
  if (first_length == 0 || first_length > 2 || (separator != '/' && separator != '.')) {
    return std::nullopt;
  }
  const unsigned first = number_in(text);
  text.remove_prefix(first_length + 1);
  const unsigned second = number_in(text);
  text.remove_prefix(std::min(digits_in(text) + 1, text.size()));
  const bool is_american = text.ends_with(" AM") || text.ends_with(" PM");
  const bool has_day_first = separator == '.' || first > 12;
  const bool is_clear = is_american || has_day_first || second > 12 || first == second;
  if (digits_in(text) != 4 || !is_clear) {
    return std::nullopt;
  }
  const chrono::year_month_day date{chrono::year{static_cast<int>(number_in(text))},
                                    chrono::month{has_day_first ? second : first},
                                    chrono::day{has_day_first ? first : second}};
  text.remove_prefix(std::min(text.find_first_not_of(", ", 4), text.size()));
  const std::string padded = (digits_in(text) == 1 ? "0" : "") + std::string{text};
  std::string_view clock = padded;
  if (!date.ok() || !starts_like(clock, "99:99")) {
    return std::nullopt;
  }
  LogTime time{.clock = chrono::sys_days{date}};
  time.clock += chrono::hours{(clock.ends_with(" PM") ? 12 : 0) -
                              (is_american && clock.starts_with("12") ? 12 : 0)};
  read_clock(clock, time);
  return time;
}

/// The server's %n, or an export's number of seconds or of their fractions.
LogTime epoch_time(std::string_view text) {
  std::string fraction{text.substr(text.substr(10).starts_with('.') ? 11 : 10, 6)};
  fraction.resize(digits_in(fraction));
  const bool has_fraction = !fraction.empty();
  fraction.resize(6, '0');
  return {.clock = Timestamp{chrono::seconds{number_in(text.substr(0, 10))}} +
                   chrono::microseconds{number_in(fraction)},
          .zone = "UTC",
          .offset = chrono::minutes{0},
          .has_fraction = has_fraction};
}

LogTime parse_bound(std::string_view flag, std::string text) {
  const bool is_age = digits_in(text) > 0 && text.find_first_of("-:/") == std::string::npos &&
                      !is_digit(text.back());
  if (is_age) {
    const auto now = chrono::floor<chrono::microseconds>(chrono::system_clock::now());
    return {.clock = now - parse_duration(flag, text), .offset = chrono::minutes{0}};
  }
  std::string upper = text;
  std::ranges::transform(upper, upper.begin(),
                         [](unsigned char byte) { return static_cast<char>(std::toupper(byte)); });
  std::string_view rest = upper;
  const std::optional<LogTime> time = read_date_and_time(rest);
  if (!time || !rest.empty() || (!time->zone.empty() && !time->offset)) {
    throw UsageError{{.message = fmt::format("{} got \"{}\", which is not a time", flag, text),
                      .hint = "Write 2026-03-01, '2026-03-01 22:30', 2026-03-01T22:30:00+02:00, or "
                              "an age such as 12h."}};
  }
  return *time;
}

/// A bound with no zone means the log's own clock.
bool is_before(const LogTime& time, const LogTime& bound) {
  if (!bound.offset) {
    return time.clock < bound.clock;
  }
  if (!time.offset) {
    throw UsageError{{.message = fmt::format("the log's time zone \"{}\" is not known", time.zone),
                      .hint = "Give --since and --until by the log's clock, with no zone. Or name "
                              "the server's zone, as in --time-zone America/Chicago."}};
  }
  return time.instant() < bound.instant();
}

}  // namespace

std::optional<LogTime> time_in(std::string_view prefix) {
  if (prefix.size() >= 10 && digits_in(prefix) == prefix.size()) {
    return epoch_time(prefix);
  }
  for (std::string_view rest = prefix; !rest.empty(); rest.remove_prefix(1)) {
    if (starts_like(rest, "9999-99-99_99:99")) {
      // With both, the earlier is %s: the start of the session.
      const std::optional<LogTime> first = read_date_and_time(rest);
      const std::optional<LogTime> second = first ? time_in(rest) : std::nullopt;
      return second && second->zone == first->zone && second->clock > first->clock ? second : first;
    }
    if (starts_like(rest, "9999999999.999")) {
      return epoch_time(rest);
    }
  }
  return digits_in(prefix) > 0 ? spreadsheet_time(prefix) : syslog_time(prefix);
}

LogTime in_local_zone(const LogTime& time) {
  const LogTime local = as_local(time);
  return time.zone.empty() || time.zone == local.zone ? local : time;
}

TimeWindow::TimeWindow(const std::optional<std::string>& since,
                       const std::optional<std::string>& until)
    : since_(since ? std::optional{parse_bound("--since", *since)} : std::nullopt),
      until_(until ? std::optional{parse_bound("--until", *until)} : std::nullopt) {
  if (since_ && until_ && since_->offset.has_value() == until_->offset.has_value() &&
      !is_before(*since_, *until_)) {
    throw UsageError{{.message = "--since is not before --until",
                      .hint = "A date alone means the start of that day."}};
  }
}

bool TimeWindow::holds(const std::optional<LogTime>& time) const {
  if (!time && (since_ || until_)) {
    throw UsageError{{.message = "the log has no times, so --since and --until cannot apply",
                      .hint = "Leave them out, or put %m in log_line_prefix."}};
  }
  return !(since_ && is_before(*time, *since_)) && (!until_ || is_before(*time, *until_));
}

}  // namespace unknot::tool::logs
