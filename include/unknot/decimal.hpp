// An exact decimal number, the counterpart of PostgreSQL's numeric. It is always finite, and it
// cannot be made from a floating-point value. Nothing here rounds.
#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <source_location>
#include <string>
#include <string_view>

namespace unknot {

class Decimal {
 public:
  Decimal() = default;

  /// Reads "12", "-0.50" or ".5". Anything else, NaN included, is a UsageError.
  explicit Decimal(std::string_view text,
                   std::source_location where = std::source_location::current());

  template <std::integral Integer>
    requires(!std::same_as<Integer, bool> && !std::same_as<Integer, char>)
  Decimal(Integer whole) : Decimal(std::to_string(whole)) {}

  /// Keeps the decimal places it was given: "1.50" stays "1.50", though it equals "1.5".
  [[nodiscard]] std::string to_string() const;

  /// Whether a numeric column of this scale holds the value without rounding it.
  [[nodiscard]] bool fits_scale(int scale) const;

  Decimal operator-() const;
  Decimal& operator+=(const Decimal& other);
  Decimal& operator-=(const Decimal& other) { return *this += -other; }
  friend Decimal operator+(Decimal left, const Decimal& right) { return left += right; }
  friend Decimal operator-(Decimal left, const Decimal& right) { return left -= right; }

  std::weak_ordering operator<=>(const Decimal& other) const;
  bool operator==(const Decimal& other) const { return std::is_eq(*this <=> other); }

 private:
  [[nodiscard]] std::string digits_at_scale(std::size_t scale) const;
  void normalize();

  std::string digits_;  // the magnitude times 10^scale_, with no leading zero; empty for zero
  std::size_t scale_ = 0;
  bool negative_ = false;
};

std::ostream& operator<<(std::ostream& out, const Decimal& number);

}  // namespace unknot
