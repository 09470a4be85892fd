// Times in PostgreSQL's ISO date style and its default interval style.
#include <chrono>
#include <cstdint>

#include <fmt/core.h>

#include <unknot/codec.hpp>

namespace unknot {
namespace {

namespace chrono = std::chrono;

/// Reads a value from left to right, and throws at the first surprise.
class TimeReader {
 public:
  TimeReader(std::string_view text, std::string_view expected)
      : text_(text), rest_(text), expected_(expected) {}

  bool skip(std::string_view literal) {
    const bool found = rest_.starts_with(literal);
    rest_.remove_prefix(found ? literal.size() : 0);
    return found;
  }

  void require(bool condition) const {
    if (!condition) {
      detail::throw_not_a(expected_, text_);
    }
  }

  [[nodiscard]] bool done() const { return rest_.empty(); }

  /// 1 or -1, or 0 where there is no sign.
  int sign() {
    if (skip("-")) {
      return -1;
    }
    return skip("+") ? 1 : 0;
  }

  int number() {
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789"));
    require(!digits.empty() && digits.size() <= max_digits);
    rest_.remove_prefix(digits.size());
    return detail::parse_number<int>(digits, expected_);
  }

  chrono::year_month_day date() {
    const int year = number();
    require(year <= static_cast<int>(chrono::year::max()) && skip("-"));
    const int month = number();
    require(skip("-"));
    const chrono::year_month_day parsed = chrono::year{year} / month / number();
    require(parsed.ok());
    return parsed;
  }

  /// HH[:MM[:SS[.ffffff]]]
  chrono::microseconds clock() {
    chrono::microseconds time = chrono::hours{number()};
    if (skip(":")) {
      time += chrono::minutes{number()};
    }
    if (skip(":")) {
      time += chrono::seconds{number()};
    }
    if (skip(".")) {
      const std::size_t before = rest_.size();
      std::int64_t fraction = number();
      for (std::size_t places = before - rest_.size(); places < 6; ++places) {
        fraction *= 10;
      }
      time += chrono::microseconds{fraction};
    }
    return time;
  }

 private:
  static constexpr std::size_t max_digits = 8;  // keeps days and hours within 64-bit microseconds

  std::string_view text_;
  std::string_view rest_;
  std::string_view expected_;
};

}  // namespace

std::string Codec<chrono::year_month_day>::encode(chrono::year_month_day value) {
  return fmt::format("{:04}-{:02}-{:02}", static_cast<int>(value.year()),
                     static_cast<unsigned>(value.month()), static_cast<unsigned>(value.day()));
}

chrono::year_month_day Codec<chrono::year_month_day>::decode(std::string_view text) {
  TimeReader reader{text, "a finite date in the common era"};
  const chrono::year_month_day date = reader.date();
  reader.require(reader.done());
  return date;
}

namespace detail {

std::string encode_time(chrono::microseconds since_epoch, bool with_zone) {
  const auto day = chrono::floor<chrono::days>(since_epoch);
  const chrono::hh_mm_ss time{since_epoch - day};
  return fmt::format("{} {:02}:{:02}:{:02}.{:06}{}",
                     Codec<chrono::year_month_day>::encode(chrono::sys_days{day}),
                     time.hours().count(), time.minutes().count(), time.seconds().count(),
                     time.subseconds().count(), with_zone ? "+00" : "");
}

chrono::microseconds decode_time(std::string_view text, bool with_zone) {
  TimeReader reader{text, with_zone ? "a finite timestamp with time zone"
                                    : "a finite timestamp without time zone"};
  const chrono::sys_days day = reader.date();
  reader.require(reader.skip(" "));
  chrono::microseconds time = day.time_since_epoch() + reader.clock();
  if (with_zone) {
    const int sign = reader.sign();
    reader.require(sign != 0);
    time -= sign * reader.clock();
  }
  reader.require(reader.done());
  return time;
}

/// Version 14 takes only 32 bits in each field.
std::string encode_interval(chrono::microseconds value) {
  const auto hours = chrono::duration_cast<chrono::hours>(value);
  const auto minutes = chrono::duration_cast<chrono::minutes>(value - hours);
  return fmt::format("{:+} hours {:+} minutes {:+} microseconds", hours.count(), minutes.count(),
                     (value % chrono::minutes{1}).count());
}

chrono::microseconds decode_interval(std::string_view text) {
  TimeReader reader{text, "an interval of days and time (months have no fixed length)"};
  const auto direction = [&] { return reader.sign() < 0 ? -1 : 1; };
  chrono::microseconds interval{0};
  if (text.find(" day") != std::string_view::npos) {
    const int sign = direction();
    interval += chrono::days{sign * reader.number()};
    reader.require(reader.skip(" days") || reader.skip(" day"));
    reader.skip(" ");
  } else {
    reader.require(text.find(':') != std::string_view::npos);
  }
  if (!reader.done()) {
    const int sign = direction();
    interval += sign * reader.clock();
  }
  reader.require(reader.done());
  return interval;
}

}  // namespace detail
}  // namespace unknot
