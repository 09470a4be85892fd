// What Decimal does beyond adding: multiplying, rounding and splitting.
#include <algorithm>
#include <memory>
#include <new>
#include <numeric>

#include <fmt/core.h>
#include <openssl/bn.h>

#include <unknot/decimal.hpp>
#include <unknot/error.hpp>

namespace unknot {
namespace {

/// A natural number of any size.
class Natural {
 public:
  explicit Natural(const std::string& digits = {}) {
    BIGNUM* parsed = nullptr;
    require(BN_dec2bn(&parsed, ('0' + digits).c_str()));
    number_.reset(parsed);
  }

  Natural operator*(const Natural& other) const {
    Natural product;
    require(BN_mul(product.number_.get(), number_.get(), other.number_.get(), scratch()));
    return product;
  }

  /// The quotient and the remainder.
  [[nodiscard]] std::pair<Natural, Natural> divide(const Natural& by) const {
    std::pair<Natural, Natural> result{Natural{}, Natural{}};
    require(BN_div(result.first.number_.get(), result.second.number_.get(), number_.get(),
                   by.number_.get(), scratch()));
    return result;
  }

  bool operator>(const Natural& other) const {
    return BN_cmp(number_.get(), other.number_.get()) > 0;
  }

  [[nodiscard]] std::string digits() const {
    const auto release = [](char* text) { OPENSSL_free(text); };
    const std::unique_ptr<char, decltype(release)> text{BN_bn2dec(number_.get()), release};
    require(text ? 1 : 0);
    return text.get();
  }

 private:
  static void require(int success) {
    if (success == 0) {
      throw std::bad_alloc{};
    }
  }

  static BN_CTX* scratch() {
    thread_local const std::unique_ptr<BN_CTX, void (*)(BN_CTX*)> context{BN_CTX_new(),
                                                                          BN_CTX_free};
    require(context ? 1 : 0);
    return context.get();
  }

  std::unique_ptr<BIGNUM, void (*)(BIGNUM*)> number_{nullptr, BN_free};
};

void require_scale(int scale, std::source_location where) {
  if (scale < -1000 || scale > 1000) {
    throw UsageError{{.message = fmt::format("a scale must be from -1000 to 1000, not {}", scale),
                      .where = where}};
  }
}

/// `cut` holds the digits that go, of which one is not zero.
bool rounds_away_from_zero(Rounding mode, std::string_view cut, char last_kept, bool is_negative) {
  const bool is_tie = cut.front() == '5' && cut.find_last_not_of('0') == 0;
  switch (mode) {
    case Rounding::half_even:
      return is_tie ? (last_kept - '0') % 2 == 1 : cut.front() >= '5';
    case Rounding::half_up:
      return cut.front() >= '5';
    case Rounding::down:
      return false;
    case Rounding::up:
      return true;
    case Rounding::floor:
      return is_negative;
    case Rounding::ceiling:
      return !is_negative;
  }
  return false;
}

}  // namespace

Decimal Decimal::with_magnitude(std::string digits, int scale) const {
  Decimal number;
  number.digits_ = std::move(digits.append(static_cast<std::size_t>(std::max(-scale, 0)), '0'));
  number.scale_ = static_cast<std::size_t>(std::max(scale, 0));
  number.negative_ = negative_;
  number.normalize();
  return number;
}

Decimal& Decimal::operator*=(const Decimal& other) {
  const Decimal product = with_magnitude((Natural{digits_} * Natural{other.digits_}).digits(),
                                         static_cast<int>(scale_ + other.scale_));
  // Reading it back refuses what numeric cannot hold.
  return *this = Decimal{(other.negative_ ? -product : product).to_string()};
}

Decimal Decimal::round(int scale, Rounding mode, std::source_location where) const {
  require_scale(scale, where);
  const int surplus = static_cast<int>(scale_) - scale;
  if (surplus <= 0) {
    return with_magnitude(digits_at_scale(static_cast<std::size_t>(scale)), scale);
  }
  const std::string padded = std::string(static_cast<std::size_t>(surplus) + 1, '0') + digits_;
  const std::string kept = padded.substr(0, digits_.size() + 1);
  Decimal rounded = with_magnitude(kept, scale);
  if (!fits_scale(scale) &&
      rounds_away_from_zero(mode, padded.substr(kept.size()), kept.back(), negative_)) {
    rounded += with_magnitude("1", scale);
  }
  return rounded;
}

std::vector<Decimal> Decimal::split(const std::vector<Decimal>& shares, int scale,
                                    std::source_location where) const {
  const Decimal whole = round(scale, Rounding::down, where);
  if (whole != *this) {
    throw UsageError{
        {.message = fmt::format("{} has more than {} decimal places", to_string(), scale),
         .hint = "Round it first.",
         .where = where}};
  }
  const Decimal total = std::accumulate(shares.begin(), shares.end(), Decimal{});
  if (total == 0 || std::ranges::any_of(shares, &Decimal::negative_)) {
    throw UsageError{
        {.message = "no share may be negative, and one must be above zero", .where = where}};
  }

  const auto zeros = std::min(static_cast<std::size_t>(std::max(-scale, 0)), whole.digits_.size());
  const Natural cents{whole.digits_.substr(0, whole.digits_.size() - zeros)};
  const Natural all_shares{total.digits_};
  std::vector<Decimal> parts;
  std::vector<Natural> losses;
  Decimal left_over = whole;
  for (const Decimal& share : shares) {
    auto [part, loss] = (cents * Natural{share.digits_at_scale(total.scale_)}).divide(all_shares);
    left_over -= parts.emplace_back(with_magnitude(part.digits(), scale));
    losses.push_back(std::move(loss));
  }

  std::vector<std::size_t> places(parts.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(
      places, [&](std::size_t left, std::size_t right) { return losses[left] > losses[right]; });
  const Decimal cent = with_magnitude("1", scale);
  for (auto place = places.begin(); left_over != 0; ++place) {
    parts[*place] += cent;
    left_over -= cent;
  }
  return parts;
}

}  // namespace unknot
