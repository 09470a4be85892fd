#include <limits>

#include <rapidcheck.h>

#include "server/conninfo.hpp"
#include "support/database.hpp"

namespace unknot::test {
namespace {

namespace chrono = std::chrono;

class Codecs : public Database {
 protected:
  template <class T>
  T echo(const T& value) {
    return admin.exec("SELECT $1", value).template value<T>();
  }

  template <class T>
  std::string type_of(const T& value) {
    return admin.exec("SELECT pg_typeof($1)", value).template value<std::string>();
  }
};

TEST_F(Codecs, ScalarsComeBackUnchanged) {
  EXPECT_EQ(echo(std::numeric_limits<std::int64_t>::min()),
            std::numeric_limits<std::int64_t>::min());
  EXPECT_EQ(echo(4'000'000'000U), 4'000'000'000U);
  EXPECT_EQ(echo(std::string{"it's \"ключ\" \\ $2"}), "it's \"ключ\" \\ $2");
  EXPECT_EQ(echo(Decimal{"-12345678901234567890123456789012345678901.50"}).to_string(),
            "-12345678901234567890123456789012345678901.50");
  EXPECT_EQ(echo(0.1), 0.1);
  EXPECT_TRUE(echo(true));
  EXPECT_FALSE(echo(false));
  const Bytes bytes{std::byte{0}, std::byte{'\\'}, std::byte{255}};
  EXPECT_EQ(echo(bytes), bytes);
  EXPECT_EQ(echo(std::optional<int>{}), std::nullopt);
  EXPECT_EQ(echo(std::optional<int>{7}), 7);
  EXPECT_TRUE(admin.exec("SELECT $1::int IS NULL", std::nullopt).value<bool>());
}

TEST_F(Codecs, ParametersCarryTheirType) {
  EXPECT_EQ(type_of(1), "integer");
  EXPECT_EQ(type_of(std::int64_t{1}), "bigint");
  EXPECT_EQ(type_of(std::optional<Decimal>{}), "numeric");
  EXPECT_EQ(type_of(std::vector<short>{}), "smallint[]");
  // Without a type this is SQLSTATE 42725.
  EXPECT_EQ(admin.exec("SELECT CASE WHEN true THEN -$1 END", Decimal{5}).value<int>(), -5);
}

TEST_F(Codecs, TimesSurviveAnyZoneAndDateStyle) {
  admin = Connection{tool::with_settings(
      conninfo, {{"options", "-c DateStyle=German -c TimeZone=Asia/Kathmandu"}})};
  const Timestamp moment = chrono::sys_days{2024y / 2 / 29} + 23h + 59min + 1200us;
  const Timestamp long_ago = chrono::sys_days{1815y / 6 / 18} + 11h;  // an offset with seconds
  EXPECT_EQ(echo(moment), moment);
  EXPECT_EQ(echo(long_ago), long_ago);
  EXPECT_EQ(admin.exec("SELECT '2024-03-01 00:00:00.5-01:30'::timestamptz").value<Timestamp>(),
            chrono::sys_days{2024y / 3 / 1} + 1h + 30min + 500ms);
  EXPECT_EQ(echo(2024y / 2 / 29), 2024y / 2 / 29);
  const chrono::local_seconds wall{chrono::local_days{2024y / 1 / 2} + 3h};
  EXPECT_EQ(echo(wall), wall);
  EXPECT_EQ(echo(-90'061'001ms), -90'061'001ms);
  EXPECT_EQ(admin.exec("SELECT '-2 days +3 hours'::interval").value<chrono::hours>(), -45h);
}

TEST_F(Codecs, TimesThatDoNotFitAreRefused) {
  const auto read = [&]<class T>(const std::string& sql, T) {
    return admin.exec("SELECT " + sql).value<T>();
  };
  EXPECT_THROW(read("'infinity'::timestamptz", Timestamp{}), UsageError);
  EXPECT_THROW(read("'0044-03-15 BC'::timestamptz", Timestamp{}), UsageError);
  EXPECT_THROW(read("localtimestamp", Timestamp{}), UsageError);
  EXPECT_THROW(read("'9999-01-01'::timestamptz", chrono::sys_time<chrono::nanoseconds>{}),
               UsageError);
  EXPECT_THROW(read("'1 month 1 day'::interval", 0s), UsageError);
  EXPECT_THROW(read("'1.5 s'::interval", 0s), UsageError);
}

TEST_F(Codecs, ArraysOfAnyTextComeBackUnchanged) {
  using Texts = std::vector<std::optional<std::string>>;
  EXPECT_TRUE(rc::check([&] {
    const auto text = rc::gen::container<std::string>(rc::gen::elementOf(std::string{"\"\\,{} a"}));
    Texts texts{"NULL", std::nullopt, ""};
    for (const std::string& more : *rc::gen::container<std::vector<std::string>>(text)) {
      texts.emplace_back(more);
    }
    RC_ASSERT(bool{admin.exec("SELECT $1::text[]", texts).value<Texts>() == texts});
  }));
  EXPECT_EQ(echo(std::vector<int>{}), std::vector<int>{});
  EXPECT_EQ(echo(std::vector<bool>{true, false}), (std::vector<bool>{true, false}));
  EXPECT_EQ(echo(std::vector<Bytes>{{std::byte{1}}}), std::vector<Bytes>{{std::byte{1}}});
  EXPECT_THROW(std::ignore = admin.exec("SELECT '{{1},{2}}'::int[]").value<std::vector<int>>(),
               UsageError);
}

TEST_F(Codecs, AMisfitNamesItsColumn) {
  const Result result = admin.exec("SELECT NULL AS absent, 70000 AS large, 1.5 AS half");
  const Row row = result.row();
  EXPECT_TRUE(contains(thrown_by<UsageError>([&] { return row.get<int>("absent"); }).what(),
                       "column \"absent\": the value is NULL"));
  EXPECT_THROW(std::ignore = row.get<short>("large"), UsageError);
  EXPECT_THROW(std::ignore = row.get<int>("half"), UsageError);
  EXPECT_THROW(std::ignore = row.get<int>("other"), UsageError);
  EXPECT_THROW(std::ignore = row.get<int>(3), UsageError);
  EXPECT_THROW(std::ignore = result.value<int>(), UsageError);
  EXPECT_THROW(std::ignore = admin.exec("SELECT 1 WHERE false").value<int>(), UsageError);
}

TEST_F(Codecs, ANulByteIsRefusedRatherThanCut) {
  EXPECT_THROW(admin.exec("SELECT $1", std::string{"a\0b", 3}), UsageError);
  EXPECT_EQ(echo(1), 1);
}

}  // namespace
}  // namespace unknot::test
