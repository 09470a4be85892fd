// The search skips orders. Running every one is the oracle.
#include <random>

#include <fmt/format.h>

#include "check/fixture.hpp"
#include "check/workspace.hpp"
#include "confirm/race_track.hpp"
#include "race/contest.hpp"
#include "race/orders.hpp"

namespace unknot::test {
namespace {

const tool::Spec pruning_schema{.setup = {{R"(
  CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a VALUES (1, 10), (2, 10);
  CREATE TABLE b (id int PRIMARY KEY, n int); INSERT INTO b VALUES (1, 10), (2, 10);
  CREATE TABLE child (parent int REFERENCES a ON DELETE CASCADE, n int);
  CREATE VIEW total AS SELECT sum(n) FROM b;
  CREATE FUNCTION take() RETURNS void LANGUAGE sql AS 'UPDATE a SET n = (SELECT sum FROM total)')"}}};

tool::Racer random_racer(std::mt19937& random, const tool::RaceTrack& track) {
  static const Words reads{"SELECT n FROM {0} WHERE id = {1}",
                           "SELECT n FROM {0} WHERE id = 1",
                           "SELECT n FROM {0} WHERE id = {1} FOR UPDATE",
                           "SELECT count(*) FROM child",
                           "SELECT sum FROM total",
                           "SELECT pg_advisory_xact_lock(1)"};
  static const Words writes{"UPDATE {0} SET n = {2} WHERE id = {1}",
                            "UPDATE {0} SET n = {2} WHERE id = 1",
                            "UPDATE {0} SET n = n - 6 WHERE id = {1}",
                            "UPDATE {0} SET n = (SELECT count(*) FROM child) WHERE id = {1}",
                            "INSERT INTO child VALUES (1, {2})",
                            "DELETE FROM {0} WHERE id = 1 AND n = 10",
                            "SELECT take()"};
  static const Words beginnings{"",
                                "",
                                "BEGIN",
                                "BEGIN",
                                "BEGIN ISOLATION LEVEL REPEATABLE READ",
                                "BEGIN ISOLATION LEVEL SERIALIZABLE"};
  const auto one_of = [&](const Words& choices) {
    const std::string& choice = choices[random() % choices.size()];
    const char* table = random() % 4 == 0 ? "b" : "a";
    const auto id = 1 + (random() % 2);
    return fmt::format(fmt::runtime(choice), table, id, random() % 10);
  };
  const std::string begin = one_of(beginnings);
  Words statements{begin, one_of(random() % 4 == 0 ? writes : reads), one_of(writes)};
  statements.push_back(begin.empty() ? one_of(random() % 2 == 0 ? writes : reads) : "COMMIT");
  std::erase(statements, "");
  tool::Racer racer{.name = "session", .keeps_snapshot = tool::raises_isolation(begin)};
  for (const std::string& sql : statements) {
    racer.steps.push_back(tool::step_for("step", sql));
  }
  track.prepare(racer, false);
  return racer;
}

/// Each different set of answers and rows that some order gives, and how many orders were run.
std::pair<std::set<std::string>, std::size_t> outcomes_of(tool::Track& track,
                                                          const tool::Pairing& racers,
                                                          bool prunes) {
  const tool::Interference interference{racers, track.catalog()};
  tool::OrderTree tree{prunes ? &interference : nullptr};
  std::set<std::string> outcomes;
  std::size_t orders = 0;
  for (bool has_more = true; has_more; has_more = tree.advance()) {
    const tool::Lap lap = track.run(
        racers, [&](const tool::Lap& so_far) { return tree.choose(so_far); },
        tool::Track::Sequences::rewound);
    ++orders;
    std::string outcome = testing::PrintToString(tool::Noise{}.ending_of(lap.changes));
    for (const auto& lane : lap.heard) {
      for (const tool::Heard& heard : lane) {
        outcome += heard.reply.answer.tag + heard.reply.answer.sqlstate +
                   testing::PrintToString(heard.rows);
      }
    }
    // Which of two a deadlock ends depends on the timing.
    if (lap.is_complete() && outcome.find("40P01") == std::string::npos) {
      outcomes.insert(outcome);
    }
  }
  return {outcomes, orders};
}

std::string verdict_of(const tool::Contest& contest) {
  if (!contest.upset()) {
    return "none";
  }
  return contest.upset()->assumption.empty() ? "confirmed" : "possible";
}

using RacePruning = WithFootprints;

TEST_F(RacePruning, LosesNoOutcomeAndNoRace) {
  tool::Workspace workspace{shared_server().conninfo(), "template0", pruning_schema, 2};
  Connection& control = workspace.stepper().control();
  Connection keeper{workspace.conninfo()};
  const tool::Catalog catalog = tool::read_catalog(control, tool::CatalogDepth::columns);
  tool::RaceTrack track{{workspace.stepper(), keeper, control, catalog, pg::no_deadline}};
  std::size_t orders_skipped = 0;
  std::size_t confirmed = 0;
  for (unsigned seed = 0; seed < (is_thorough() ? 300U : 6U); ++seed) {
    std::mt19937 random{seed};
    const tool::Racer first = random_racer(random, track);
    const tool::Racer second = random_racer(random, track);
    const tool::Pairing racers{&first, &second};
    std::string script = fmt::format("seed {}\n", seed);
    for (const tool::Racer* racer : racers) {
      for (const tool::RaceStep& step : racer->steps) {
        script += step.sql + "; ";
      }
      script += '\n';
    }
    const auto [all, all_orders] = outcomes_of(track, racers, false);
    const auto [some, some_orders] = outcomes_of(track, racers, true);
    EXPECT_EQ(some, all) << script;
    orders_skipped += all_orders - some_orders;
    const std::string verdict = verdict_of({track, racers, tool::Thoroughness::all_that_differ});
    EXPECT_EQ(verdict, verdict_of({track, racers, tool::Thoroughness::every_order})) << script;
    ASSERT_EQ(
        control
            .exec("SELECT (SELECT sum(n) FROM a) + sum - (SELECT count(*) FROM child) FROM total")
            .value<int>(),
        40)
        << script;
    confirmed += verdict == "confirmed" ? 1U : 0U;
  }
  EXPECT_GT(orders_skipped, 0);
  EXPECT_GT(confirmed, 0);
}

}  // namespace
}  // namespace unknot::test
