// An exact decimal number, the counterpart of PostgreSQL's numeric. It is always finite, and it
// cannot be made from a floating-point value. Only round() rounds.
#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <iosfwd>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace unknot {

/// Each shows what it makes of 2.5, 3.5 and -2.5.
enum class Rounding {
  half_even,  ///< 2, 4, -2: to the nearest, and a tie to the even neighbour
  half_up,    ///< 3, 4, -3: to the nearest, and a tie away from zero, as PostgreSQL does
  down,       ///< 2, 3, -2: towards zero
  up,         ///< 3, 4, -3: away from zero
  floor,      ///< 2, 3, -3
  ceiling,    ///< 3, 4, -2
};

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

  /// To exactly `scale` decimal places. A negative scale rounds to tens, hundreds and so on.
  [[nodiscard]] Decimal round(int scale, Rounding mode,
                              std::source_location where = std::source_location::current()) const;

  /// Parts in proportion to `shares`, of `scale` decimal places, that add up to this value exactly.
  /// The cents left over go to the parts that rounding cut most, and on a tie to the earlier.
  [[nodiscard]] std::vector<Decimal> split(
      const std::vector<Decimal>& shares, int scale,
      std::source_location where = std::source_location::current()) const;

  Decimal operator-() const;
  Decimal& operator+=(const Decimal& other);
  Decimal& operator-=(const Decimal& other) { return *this += -other; }
  friend Decimal operator+(Decimal left, const Decimal& right) { return left += right; }
  friend Decimal operator-(Decimal left, const Decimal& right) { return left -= right; }
  /// Exact: the product has as many decimal places as both factors together.
  Decimal& operator*=(const Decimal& other);
  friend Decimal operator*(Decimal left, const Decimal& right) { return left *= right; }

  std::weak_ordering operator<=>(const Decimal& other) const;
  bool operator==(const Decimal& other) const { return std::is_eq(*this <=> other); }

 private:
  [[nodiscard]] std::string digits_at_scale(std::size_t scale) const;
  [[nodiscard]] Decimal with_magnitude(std::string digits, int scale) const;
  void normalize();

  std::string digits_;  // the magnitude times 10^scale_, with no leading zero; empty for zero
  std::size_t scale_ = 0;
  bool negative_ = false;
};

std::ostream& operator<<(std::ostream& out, const Decimal& number);

}  // namespace unknot
