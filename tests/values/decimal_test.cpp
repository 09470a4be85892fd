#include <numeric>

#include <rapidcheck.h>

#include "support/database.hpp"

namespace unknot::test {
namespace {

using DecimalOnServer = Database;

rc::Gen<std::string> decimal_texts() {
  const auto digits = rc::gen::container<std::string>(rc::gen::elementOf(std::string{"0001599"}));
  return rc::gen::exec([digits] {
    const std::string sign = *rc::gen::element<std::string>("", "-");
    return sign + "0" + *rc::gen::scale(0.3, digits) + "." + *rc::gen::scale(0.1, digits);
  });
}

TEST(Decimal, KeepsItsPlacesButComparesByValue) {
  EXPECT_EQ(Decimal{"1.50"}.to_string(), "1.50");
  EXPECT_EQ(Decimal{"-.05"}.to_string(), "-0.05");
  EXPECT_EQ(Decimal{"-0.0"}.to_string(), "0.0");
  EXPECT_EQ(Decimal{"+007"}.to_string(), "7");
  EXPECT_EQ(Decimal{"1.50"}, Decimal{"1.5"});
  EXPECT_LT(Decimal{"9.99"}, 10);
}

TEST(Decimal, RefusesWhatIsNotAnExactNumber) {
  for (const char* text : {"", ".", "-", "NaN", "Infinity", "1e3", "1,5", " 1", "1.2.3", "--1"}) {
    EXPECT_THROW(Decimal{text}, UsageError) << text;
  }
  EXPECT_THROW(Decimal{std::string(200'000, '9')}, UsageError);
  static_assert(!std::is_constructible_v<Decimal, double>);
}

TEST(Decimal, KnowsWhichScalesHoldIt) {
  EXPECT_TRUE(Decimal{"1.2300"}.fits_scale(2));
  EXPECT_FALSE(Decimal{"0.005"}.fits_scale(2));
  EXPECT_TRUE(Decimal{"1200"}.fits_scale(-2));
  EXPECT_FALSE(Decimal{"1250"}.fits_scale(-2));
}

TEST_F(DecimalOnServer, AddsSubtractsAndComparesAsNumericDoes) {
  EXPECT_TRUE(rc::check([&] {
    const std::string a = *decimal_texts();
    const std::string b = *decimal_texts();
    const auto [sum, difference, less] =
        admin.exec("SELECT a + b, a - b, a < b FROM (SELECT $1::numeric a, $2::numeric b) v", a, b)
            .row()
            .as<std::string, std::string, bool>();
    RC_ASSERT((Decimal{a} + Decimal{b}).to_string() == sum);
    RC_ASSERT((Decimal{a} - Decimal{b}).to_string() == difference);
    RC_ASSERT((Decimal{a} < Decimal{b}) == less);
  }));
}

TEST_F(DecimalOnServer, MultipliesAndRoundsAsNumericDoes) {
  EXPECT_TRUE(rc::check([&] {
    const Decimal a{*decimal_texts()};
    const Decimal b{*decimal_texts()};
    const int scale = *rc::gen::inRange(-3, 5);
    const Row row =
        admin.exec("SELECT $1 * $2, round($1, $3), trunc($1, $3), floor($1), ceil($1)", a, b, scale)
            .row();
    RC_ASSERT((a * b).to_string() == row.get<std::string>(0));
    RC_ASSERT(a.round(scale, Rounding::half_up).to_string() == row.get<std::string>(1));
    RC_ASSERT(a.round(scale, Rounding::down).to_string() == row.get<std::string>(2));
    RC_ASSERT(a.round(0, Rounding::floor).to_string() == row.get<std::string>(3));
    RC_ASSERT(a.round(0, Rounding::ceiling).to_string() == row.get<std::string>(4));
  }));
}

TEST(Decimal, RoundsTiesToEvenAndAnythingUp) {
  for (const auto& [text, even, up] : {std::tuple{"2.5", 2, 3},
                                       {"3.50", 4, 4},
                                       {"-2.5", -2, -3},
                                       {"2.501", 3, 3},
                                       {"0.001", 0, 1},
                                       {"7.000", 7, 7}}) {
    EXPECT_EQ(Decimal{text}.round(0, Rounding::half_even), even) << text;
    EXPECT_EQ(Decimal{text}.round(0, Rounding::up), up) << text;
  }
}

TEST(Decimal, SplitsWithoutLosingACent) {
  using Parts = std::vector<Decimal>;
  EXPECT_EQ(Decimal{100}.split({1, 1, 1}, 2),
            (Parts{Decimal{"33.34"}, Decimal{"33.33"}, Decimal{"33.33"}}));
  EXPECT_EQ(Decimal{-500}.split({0, Decimal{"0.3"}, Decimal{"0.45"}, 1}, -2),
            (Parts{0, -100, -100, -300}));
  EXPECT_THROW(std::ignore = Decimal{"0.005"}.split({1}, 2), UsageError);
  EXPECT_THROW(std::ignore = Decimal{1}.split({}, 2), UsageError);
  EXPECT_THROW(std::ignore = Decimal{1}.split({2, -1}, 2), UsageError);

  EXPECT_TRUE(rc::check([] {
    const Decimal amount = Decimal{*decimal_texts()}.round(2, Rounding::down);
    Parts shares{1};
    for (const int share : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 1000))) {
      shares.emplace_back(share);
    }
    const Decimal all = std::accumulate(shares.begin(), shares.end(), Decimal{});
    const Parts parts = amount.split(shares, 2);
    RC_ASSERT(std::accumulate(parts.begin(), parts.end(), Decimal{}) == amount);
    for (std::size_t place = 0; place < parts.size(); ++place) {
      const Decimal error = (parts[place] * all) - (amount * shares[place]);
      RC_ASSERT(std::max(error, -error) < all * Decimal{"0.01"});
    }
  }));
}

}  // namespace
}  // namespace unknot::test
