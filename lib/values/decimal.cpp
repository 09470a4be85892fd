#include <algorithm>
#include <ostream>
#include <utility>

#include <fmt/core.h>

#include <unknot/decimal.hpp>
#include <unknot/error.hpp>

namespace unknot {
namespace {

// The limits of PostgreSQL's numeric.
constexpr std::size_t max_whole_digits = 131'072;
constexpr std::size_t max_fraction_digits = 16'383;

bool all_digits(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

std::weak_ordering compare_magnitudes(const std::string& left, const std::string& right) {
  return left.size() != right.size() ? left.size() <=> right.size() : left <=> right;
}

/// Adds (direction 1) or subtracts (direction -1) in place, column by column.
void combine_magnitudes(std::string& larger, const std::string& smaller, int direction) {
  int carry = 0;
  for (std::size_t place = 1; place <= larger.size(); ++place) {
    char& digit = larger[larger.size() - place];
    const int other = place <= smaller.size() ? smaller[smaller.size() - place] - '0' : 0;
    const int sum = (digit - '0') + (direction * other) + carry;
    carry = sum < 0 ? -1 : sum / 10;
    digit = static_cast<char>('0' + sum - (10 * carry));
  }
  if (carry > 0) {
    larger.insert(larger.begin(), '1');
  }
}

}  // namespace

Decimal::Decimal(std::string_view text, std::source_location where)
    : negative_(text.starts_with('-')) {
  const std::string_view number = text.substr(negative_ || text.starts_with('+') ? 1 : 0);
  const std::string_view whole = number.substr(0, number.find('.'));
  const std::string_view fraction = number.substr(std::min(whole.size() + 1, number.size()));

  if (!all_digits(whole) || !all_digits(fraction) || (whole.empty() && fraction.empty())) {
    throw UsageError{{.message = fmt::format("\"{:.60}\" is not an exact decimal number", text),
                      .hint = "Write digits with at most one decimal point, such as 1250.75.",
                      .where = where}};
  }
  if (whole.size() > max_whole_digits || fraction.size() > max_fraction_digits) {
    throw UsageError{{.message = fmt::format("a decimal has at most {} digits before the point "
                                             "and {} after it",
                                             max_whole_digits, max_fraction_digits),
                      .where = where}};
  }
  digits_.append(whole).append(fraction);
  scale_ = fraction.size();
  normalize();
}

std::string Decimal::to_string() const {
  std::string text = negative_ ? "-" : "";
  if (digits_.size() <= scale_) {
    text.append(scale_ + 1 - digits_.size(), '0');
  }
  text += digits_;
  if (scale_ > 0) {
    text.insert(text.size() - scale_, 1, '.');
  }
  return text;
}

bool Decimal::fits_scale(int scale) const {
  if (digits_.empty()) {
    return true;
  }
  const std::size_t trailing_zeros = digits_.size() - 1 - digits_.find_last_not_of('0');
  return static_cast<int>(scale_) - static_cast<int>(trailing_zeros) <= scale;
}

Decimal Decimal::operator-() const {
  Decimal negated = *this;
  negated.negative_ = !negative_ && !digits_.empty();
  return negated;
}

Decimal& Decimal::operator+=(const Decimal& other) {
  const std::size_t scale = std::max(scale_, other.scale_);
  const int direction = negative_ == other.negative_ ? 1 : -1;
  std::string larger = digits_at_scale(scale);
  std::string smaller = other.digits_at_scale(scale);
  if (std::is_lt(compare_magnitudes(larger, smaller))) {
    std::swap(larger, smaller);
    negative_ = other.negative_;
  }
  combine_magnitudes(larger, smaller, direction);
  digits_ = std::move(larger);
  scale_ = scale;
  normalize();
  return *this;
}

std::weak_ordering Decimal::operator<=>(const Decimal& other) const {
  if (negative_ != other.negative_) {
    return negative_ ? std::weak_ordering::less : std::weak_ordering::greater;
  }
  const std::size_t scale = std::max(scale_, other.scale_);
  const std::string mine = digits_at_scale(scale);
  const std::string theirs = other.digits_at_scale(scale);
  return negative_ ? compare_magnitudes(theirs, mine) : compare_magnitudes(mine, theirs);
}

std::string Decimal::digits_at_scale(std::size_t scale) const {
  std::string digits = digits_;
  if (!digits.empty()) {
    digits.append(scale - scale_, '0');
  }
  return digits;
}

void Decimal::normalize() {
  digits_.erase(0, digits_.find_first_not_of('0'));
  negative_ = negative_ && !digits_.empty();
}

std::ostream& operator<<(std::ostream& out, const Decimal& number) {
  return out << number.to_string();
}

}  // namespace unknot
