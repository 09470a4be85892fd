#include <random>

#include "check/fixture.hpp"

namespace unknot::test {
namespace {

const std::string items = R"(
  CREATE TABLE item (id int PRIMARY KEY, next int NOT NULL);
  INSERT INTO item VALUES (1, 1), (2, 2), (3, 3);
  CREATE TABLE tag (id serial PRIMARY KEY, name text UNIQUE, item int REFERENCES item);)";

std::string touch(const std::string& id) {
  return "UPDATE item SET next = next WHERE id = " + id;
}

Verdict verdict_on(const std::vector<Words>& sessions) {
  return check_spec(spec_of(items, sessions)).result.verdict;
}

std::string random_statement(std::mt19937& random) {
  const auto id = [&] { return std::to_string(1 + (random() % 2)); };
  const std::string first = id();
  const Words choices{touch(first),
                      touch(first),
                      touch("(SELECT next FROM item WHERE id = " + first + ")"),
                      "UPDATE item SET next = 3 - next WHERE id = " + first,
                      "SELECT FROM item WHERE id = " + first + " FOR SHARE",
                      "SELECT FROM item WHERE id = " + first + " FOR UPDATE SKIP LOCKED",
                      "INSERT INTO tag (name) VALUES ('" + first + "') ON CONFLICT DO NOTHING",
                      "INSERT INTO tag (item) VALUES (" + first + ")",
                      "DELETE FROM tag WHERE name = '" + first + "'",
                      "SELECT pg_advisory_xact_lock(" + first + ")",
                      "LOCK tag IN SHARE MODE",
                      "SELECT count(*) FROM item"};
  return choices[random() % choices.size()];
}

TEST(Searching, PrunedAndUnprunedAgreeOnRandomTransactions) {
  if (!has_footprints()) {
    GTEST_SKIP() << "it needs PostgreSQL 15";
  }
  const char* wanted = std::getenv("UNKNOT_RANDOM_CASES");
  const int unsanitized_cases = is_thorough() ? 10 : 9;  // the tenth has three sessions
  const int usual_cases = sanitized ? 3 : unsanitized_cases;
  const int cases = wanted != nullptr ? std::stoi(wanted) : usual_cases;
  std::map<Verdict, int> verdicts;
  for (int seed = 0; seed < cases; ++seed) {
    std::mt19937 random{static_cast<unsigned>(seed)};
    std::vector<Words> sessions(seed % 10 == 9 ? 3 : 2);
    for (Words& statements : sessions) {
      const bool is_third = &statements == &sessions.back() && sessions.size() == 3;
      const std::size_t length = sessions.size() == 3 ? 2 : 2 + (random() % 2);
      while (statements.size() < (is_third ? 1 : length)) {
        statements.push_back(random_statement(random));
      }
    }
    const tool::Spec spec = spec_of(items + "INSERT INTO tag (name) VALUES ('1')", sessions);
    const Verdict pruned = check_spec(spec).result.verdict;
    EXPECT_EQ(pruned, check_spec(spec, false).result.verdict) << "seed " << seed << '\n'
                                                              << tool::write_spec(spec, "");
    ++verdicts[pruned];
  }
  if (!sanitized) {
    EXPECT_GT(verdicts[Verdict::deadlock], 0);
    EXPECT_GT(verdicts[Verdict::none], 0);
  }
}

TEST(Searching, SeesALockThatDependsOnAThirdCommit) {
  const Words follower{touch("2"), touch("(SELECT next FROM item WHERE id = 3)")};
  const Words ordered{touch("1"), touch("2")};
  EXPECT_EQ(verdict_on({follower, ordered}), all_clear());
  EXPECT_EQ(verdict_on({follower, ordered, {"UPDATE item SET next = 1 WHERE id = 3"}}),
            Verdict::deadlock);
}

TEST(Searching, SeesAWaitThatLeavesNoTrace) {
  const auto claim = [](const std::string& id) {
    return "INSERT INTO item VALUES (" + id + ", 0) ON CONFLICT DO NOTHING";
  };
  EXPECT_EQ(verdict_on({{touch("1"), claim("2")}, {touch("2"), claim("1")}}), Verdict::deadlock);
}

TEST(Searching, ForcesStatementsToOverlap) {
  if (!has_footprints()) {
    GTEST_SKIP() << "it needs PostgreSQL 15";
  }
  const auto in_turn = [](const std::string& ids) {
    return Words{"SELECT FROM unnest(ARRAY[" + ids +
                 "]) WITH ORDINALITY AS k(id, n) JOIN item USING (id) "
                 "ORDER BY n FOR UPDATE OF item"};
  };
  const std::vector<std::vector<Words>> overlapping{
      {in_turn("1, 2"), in_turn("2, 1")},
      {in_turn("1, 2"), in_turn("2, 3"), in_turn("3, 1")},
      {{"INSERT INTO tag (name) VALUES ('x'), ('y'), ('z')"},
       {"INSERT INTO tag (name) VALUES ('z'), ('y'), ('x')"}},
      {{"LOCK item, tag"}, {"LOCK tag, item"}},
      {{"SELECT pg_advisory_xact_lock(1), pg_advisory_xact_lock(2)"},
       {"SELECT pg_advisory_xact_lock(2), pg_advisory_xact_lock(1)"}}};
  for (const auto& sessions : overlapping) {
    const auto [result, reproduction] = check_spec(spec_of(items, sessions));
    ASSERT_EQ(result.verdict, Verdict::deadlock) << sessions.front().front();
    EXPECT_TRUE(contains(run_isolationtester(reproduction.value()).output, "deadlock detected"));
  }

  const std::string guard = "SELECT pg_advisory_xact_lock(9)";
  EXPECT_EQ(verdict_on({{guard, in_turn("1, 2").front()}, {guard, in_turn("2, 1").front()}}),
            Verdict::none);
  EXPECT_EQ(verdict_on({{"LOCK item, tag"}, {"LOCK item, tag"}}), Verdict::none);
}

TEST(Searching, OverlapsStatementsWhoseLocksAreHardToSee) {
  if (!has_footprints()) {
    GTEST_SKIP() << "it needs PostgreSQL 15";
  }
  const std::string schema = items + R"(
    CREATE FUNCTION claim(names text[]) RETURNS void LANGUAGE plpgsql AS $$ DECLARE one text; BEGIN
      FOREACH one IN ARRAY names LOOP
        INSERT INTO tag (name) VALUES (one); UPDATE tag SET item = NULL WHERE name = one;
      END LOOP; END $$;
    CREATE FUNCTION upgrade() RETURNS void LANGUAGE sql AS
      'SELECT FROM item WHERE id = 1 FOR SHARE; UPDATE item SET next = 2 WHERE id = 1';
    CREATE TABLE log (id serial PRIMARY KEY))";
  const std::string logs = "INSERT INTO log DEFAULT VALUES";
  const std::vector<std::vector<Words>> overlapping{
      {{"SELECT claim('{x,y,z}')"}, {"SELECT claim('{z,y,x}')"}},
      {{"SELECT upgrade()"}, {"SELECT upgrade()"}},
      {{logs, "INSERT INTO tag VALUES (7), (8), (9)"},
       {logs, "INSERT INTO tag VALUES (9), (8), (7)"}},
      {{"SELECT 1 AS skip FROM item ORDER BY id FOR UPDATE"},
       {"SELECT FROM item ORDER BY id DESC FOR UPDATE"}}};
  for (const auto& sessions : overlapping) {
    const tool::CheckResult result = check_spec(spec_of(schema, sessions)).result;
    ASSERT_EQ(result.verdict, Verdict::deadlock) << sessions.front().back();
    for (const tool::DeadlockParty& party : result.deadlock->cycle) {
      EXPECT_TRUE(party.holds->target != party.waits_for.target ||
                  party.holds->mode != party.waits_for.mode);
    }
  }
  const tool::Spec autocommit = spec_of(items,
                                        {{"INSERT INTO item VALUES (7, 0), (8, 0), (9, 0)"},
                                         {"INSERT INTO item VALUES (9, 0), (8, 0), (7, 0)"}},
                                        "");
  EXPECT_EQ(check_spec(autocommit).result.verdict, Verdict::deadlock);
}

TEST(Searching, SaysWhenItCannotOverlapStatements) {
  const tool::Spec excluding =
      spec_of("CREATE TABLE stay (days int4range, EXCLUDE USING gist (days WITH &&))",
              {{"INSERT INTO stay VALUES ('[1,3)'), ('[5,7)')"},
               {"INSERT INTO stay VALUES ('[11,13)'), ('[15,17)')"}});
  EXPECT_EQ(check_spec(excluding).result.verdict, Verdict::incomplete);
  EXPECT_EQ(verdict_on({{"INSERT INTO tag VALUES (7), (8)"},
                        {"SELECT FROM tag ORDER BY id FOR UPDATE"},
                        {"SELECT FROM tag ORDER BY id DESC FOR UPDATE"}}),
            Verdict::incomplete);
}

TEST(Searching, ListsTheErrorsThatOnlySomeOrdersRaise) {
  const Words insert{"INSERT INTO tag (name) VALUES ('x')"};
  const tool::CheckResult duplicate = check_spec(spec_of(items, {insert, insert})).result;
  EXPECT_EQ(duplicate.verdict, all_clear());
  EXPECT_EQ(duplicate.other_errors.at(0).sqlstate, "23505");

  const tool::Spec stale =
      spec_of(items, {{touch("1")}, {touch("1")}}, "BEGIN ISOLATION LEVEL REPEATABLE READ");
  EXPECT_EQ(check_spec(stale).result.other_errors.at(0).sqlstate, "40001");
}

TEST(Searching, SkipsOrdersOfIndependentSteps) {
  const Words first(6, touch("1"));
  const Words second(6, "INSERT INTO tag DEFAULT VALUES");
  EXPECT_LE(check_spec(spec_of(items, {first, second})).result.orders_run, 2);
}

TEST(Searching, NeverSaysNoneAfterAnUnfinishedSearch) {
  const tool::Spec slow = spec_of(items, {{"SELECT pg_sleep(600)"}, {touch("1")}});
  const auto timed_out =
      tool::check({.spec = slow}, {.server = shared_server().conninfo(), .time_limit = 500ms});
  EXPECT_EQ(timed_out.result.verdict, Verdict::incomplete);
  EXPECT_TRUE(contains(timed_out.result.gaps.at(0), "time limit"));

  const auto unlogged = check_spec(
      spec_of("CREATE UNLOGGED TABLE item (id int, next int); INSERT INTO item VALUES (1, 1)",
              {{touch("1")}, {touch("1")}}));
  EXPECT_EQ(unlogged.result.verdict, Verdict::incomplete);
  EXPECT_TRUE(contains(unlogged.result.gaps.at(0), has_footprints() ? "unlogged" : "version 15"));
}

TEST(Searching, WithoutSuperuserStillFindsDeadlocksBetweenSteps) {
  Connection{shared_server().conninfo()}.exec("CREATE ROLE developer CREATEDB");
  const tool::CheckOptions limited{.server =
                                       shared_server().conninfo() + " options='-c role=developer'"};
  const auto verdict = [&](const Words& second) {
    return tool::check({.spec = spec_of(items, {{touch("1"), touch("2")}, second})}, limited)
        .result;
  };
  EXPECT_EQ(verdict({touch("2"), touch("1")}).verdict, Verdict::deadlock);
  const tool::CheckResult partial = verdict({touch("1")});
  EXPECT_EQ(partial.verdict, Verdict::incomplete);
  EXPECT_TRUE(contains(partial.gaps.at(0), has_footprints() ? "pg_walinspect" : "version 15"));
  EXPECT_TRUE(verdict({touch("2"), touch("1")}).deadlock.value().cycle.front().holds_unseen);
}

}  // namespace
}  // namespace unknot::test
