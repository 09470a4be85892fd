// The oracle needs no footprint, no comparison of keys and no gate: it gives each row a statement
// of its own, and runs every order.
#include <random>

#include <fmt/format.h>

#include "check/fixture.hpp"

namespace unknot::test {
namespace {

struct IndexForm {
  std::string schema;  ///< makes t (k, n)
  std::string arbiter;
  std::array<Words, 3> keys;  ///< each with the ways to spell it
};

std::vector<IndexForm> index_forms() {
  const std::array<Words, 3> numbers{{{"1"}, {"2"}, {"3"}}};
  const std::array<Words, 3> letters{{{"'a'", "'A'"}, {"'b'", "'B'"}, {"'c'", "'C'"}}};
  const auto table = [](const std::string& key, const std::string& rest = "") {
    return fmt::format("CREATE TABLE t (k {}, n int DEFAULT 0, shop int DEFAULT 1) {}", key, rest);
  };
  std::vector<IndexForm> forms{
      {table("int PRIMARY KEY"), "(k)", numbers},
      {table("numeric UNIQUE"), "(k)", {{{"1", "1.0"}, {"2.00", "2"}, {"3", "3.000"}}}},
      {table("float8 UNIQUE"), "(k)", {{{"'0'", "'-0'"}, {"'NaN'"}, {"1"}}}},
      {table("interval UNIQUE"),
       "(k)",
       {{{"'1 day'", "'24h'"}, {"'1 mon'", "'30 days'"}, {"'1s'"}}}},
      {table("int UNIQUE NULLS NOT DISTINCT"), "(k)", {{{"NULL"}, {"2"}, {"3"}}}},
      {table("text", "; CREATE UNIQUE INDEX ON t (lower(k))"), "(lower(k))", letters},
      {table("int", "; CREATE UNIQUE INDEX ON t (k) WHERE shop = 1"), "(k) WHERE shop = 1",
       numbers},
      {table("int", "; CREATE UNIQUE INDEX ON t (shop, k DESC) INCLUDE (n)"), "(shop, k)", numbers},
      {"CREATE EXTENSION citext;" + table("citext UNIQUE"), "(k)", letters},
      {table("int UNIQUE",
             "PARTITION BY LIST (k); CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1);"
             "CREATE TABLE t2 PARTITION OF t DEFAULT"),
       "(k)", numbers}};
  if (has_icu()) {
    forms.push_back(
        {"CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2',"
         "  deterministic = false);" +
             table("text COLLATE caseless UNIQUE"),
         "(k)", letters});
  }
  return forms;
}

/// A session as `check` gets it, and as the oracle does.
struct SessionPair {
  Words whole;
  Words by_row;
};

/// Two or three rows in all, in one or two statements.
SessionPair random_session(const IndexForm& form, bool has_row, std::mt19937& random) {
  std::array<std::size_t, 3> keys{0, 1, 2};
  std::ranges::shuffle(keys, random);
  const bool commits_each = random() % 3 == 0;
  SessionPair session;
  const std::size_t first_size = 1 + (random() % 3);
  const std::array<std::size_t, 3> bounds{0, first_size, first_size == 1 ? 2U : 3U};
  for (std::size_t statement = 0; statement < 2; ++statement) {
    const Words endings{"ON CONFLICT DO NOTHING",
                        "ON CONFLICT " + form.arbiter + " DO UPDATE SET n = t.n + 1", ""};
    const std::string& ending = endings[random() % (has_row ? 2 : 3)];
    Words rows;
    Words singles;
    for (std::size_t place = bounds.at(statement); place < bounds.at(statement + 1); ++place) {
      const Words& spellings = form.keys.at(keys.at(place));
      rows.push_back('(' + spellings[random() % spellings.size()] + ')');
      singles.push_back(fmt::format("INSERT INTO t (k) VALUES {} {}", rows.back(), ending));
    }
    if (rows.empty()) {
      continue;
    }
    session.whole.push_back(
        fmt::format("INSERT INTO t (k) VALUES {} {}", fmt::join(rows, ", "), ending));
    if (commits_each && singles.size() > 1) {
      // BEGIN and COMMIT ride on the rows' own steps, to keep the oracle's orders few.
      singles.front().insert(0, "BEGIN;");
      singles.back() += "; COMMIT";
    }
    session.by_row.insert(session.by_row.end(), singles.begin(), singles.end());
  }
  if (!commits_each) {
    session.whole.insert(session.whole.begin(), "BEGIN");
    session.by_row.front().insert(0, "BEGIN;");
  }
  return session;
}

using RandomKeys = WithFootprints;

TEST_F(RandomKeys, CheckAgreesWithEveryOrderOfSingleRows) {
  const std::vector<IndexForm> forms = index_forms();
  const char* wanted = std::getenv("UNKNOT_RANDOM_CASES");
  const std::size_t rounds = is_thorough() ? 2 : 1;
  const std::size_t usual_cases = sanitized ? 3 : rounds * forms.size();
  const std::size_t cases = wanted != nullptr ? std::stoul(wanted) : usual_cases;
  std::map<Verdict, int> verdicts;
  for (std::size_t seed = 0; seed < cases; ++seed) {
    std::mt19937 random{static_cast<unsigned>(seed)};
    const IndexForm& form = forms[seed % forms.size()];
    const bool has_row = random() % 2 == 0;
    const std::string schema =
        form.schema + (has_row ? "; INSERT INTO t (k) VALUES (" + form.keys[1][0] + ')' : "");
    const SessionPair one = random_session(form, has_row, random);
    const SessionPair other = random_session(form, has_row, random);

    const tool::Spec spec = spec_of(schema, {one.whole, other.whole}, "");
    const tool::CheckResult result = check_spec(spec).result;
    const Verdict truth =
        check_spec(spec_of(schema, {one.by_row, other.by_row}, ""), false).result.verdict;
    EXPECT_EQ(result.verdict, truth)
        << "seed " << seed << '\n'
        << tool::write_spec(spec, "") << testing::PrintToString(result.gaps);
    ++verdicts[truth];
  }
  if (!sanitized) {
    EXPECT_GT(verdicts[Verdict::deadlock], 0);
    EXPECT_GT(verdicts[Verdict::none], 0);
  }
}

}  // namespace
}  // namespace unknot::test
