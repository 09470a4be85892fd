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

}  // namespace
}  // namespace unknot::test
