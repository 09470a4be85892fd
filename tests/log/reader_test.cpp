#include <fstream>
#include <random>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "log/fixture.hpp"

// The reports read nothing from outside, and take long to build under sanitizers.
#ifdef UNKNOT_WITH_REPORTS
#include "report/log_report.hpp"
#endif

namespace unknot::test {
namespace {

struct KnownLog {
  std::string name;
  Totals totals{};
  std::size_t shapes = 0;
};

std::vector<KnownLog> known_logs() {
  std::ifstream table{log_path("expected.tsv")};
  std::vector<KnownLog> logs;
  KnownLog log;
  std::getline(table, log.name);
  auto& [deadlocks, waits, timeouts, nowaits, failures] = log.totals;
  while (table >> log.name >> deadlocks >> log.shapes >> waits >> timeouts >> nowaits >> failures) {
    logs.push_back(log);
  }
  return logs;
}

TEST(LogReader, GivesTheKnownTotals) {
  ASSERT_EQ(known_logs().size(), 27);
  for (const KnownLog& log : known_logs()) {
    const tool::LogSummary summary = tool::logs::summarise({log_path(log.name)});
    EXPECT_EQ(totals_of(summary), log.totals) << log.name;
    const bool has_cycles = log.name != "pg15-terse.log";
    EXPECT_EQ(summary.deadlock_shapes, has_cycles ? std::optional{log.shapes} : std::nullopt)
        << log.name;
  }
}

TEST(LogReader, IsNotMovedByHowAFileWasSaved) {
  for (const KnownLog& log : known_logs()) {
    if (log.name.ends_with(".gz") || log.name == "derived-crlf.log") {
      continue;
    }
    const std::string text = log_text(log.name);
    const auto shapes = summary_of(text).deadlock_shapes;
    for (const std::string& saved :
         {replaced(text, "\n", "\r\n"), replaced(text, "\n", "\r"), "\xEF\xBB\xBF" + text,
          "Last night's log:\n\n" + text, replaced(text, "\n", "\n\n"),
          text.substr(0, text.size() - 1)}) {
      const tool::LogSummary summary = summary_of(saved);
      EXPECT_EQ(totals_of(summary), log.totals) << log.name << ": " << saved.substr(0, 40);
      EXPECT_EQ(summary.deadlock_shapes, shapes) << log.name << ": " << saved.substr(0, 40);
    }
  }
}

TEST(LogReader, OpensTheEnvelopesOfContainers) {
  std::istringstream lines{log_text("pg15-upstream.log")};
  std::string docker;
  std::string kubernetes;
  std::string compose;
  for (std::string line; std::getline(lines, line);) {
    docker += nlohmann::json{{"log", line + '\n'}, {"stream", "stderr"}}.dump() + '\n';
    kubernetes += "2026-12-25T15:12:20.353123456Z stderr F " + line + '\n';
    compose += "db-1   | " + line + "\nweb-1  | GET /health 200\n";
  }
  for (const std::string& text : {docker, kubernetes, compose}) {
    EXPECT_EQ(totals_of(summary_of(text)), whole_workload) << text.substr(0, 200);
    EXPECT_EQ(summary_of(text).deadlock_shapes, 9);
  }
}

TEST(LogReader, ReadsErrorsPastedFromDrivers) {
  const std::string one = "Process 71 waits for ShareLock on transaction 9; blocked by process 72.";
  const std::string two = "Process 72 waits for ShareLock on transaction 8; blocked by process 71.";
  for (const std::string_view form : {
           "Traceback (most recent call last):\n  File \"pay.py\", line 3, in <module>\n"
           "psycopg2.errors.DeadlockDetected: deadlock detected\nDETAIL:  {0}\n{1}\n",
           "org.postgresql.util.PSQLException: ERROR: deadlock detected\n  Detail: {0}\n{1}\n"
           "  Hint: See server log for query details.\n\tat org.postgresql.core.Query.run\n",
           "ActiveRecord::Deadlocked (PG::TRDeadlockDetected: ERROR:  deadlock detected\n"
           "DETAIL:  {0}\n{1}\n",
           "error: deadlock detected\n    at Parser.parse (parser.js:287:98) {{\n"
           "  code: '40P01',\n  detail: '{0}\\n' +\n    '{1}',\n}}\n",
           "ERROR: deadlock detected (SQLSTATE 40P01)\n",
       }) {
    const std::string text = fmt::format(fmt::runtime(form), one, two);
    EXPECT_EQ(totals_of(summary_of(text)), one_deadlock) << text;
  }
}

TEST(LogReader, RefusesWhatIsNoLog) {
  for (const std::string_view text :
       {"", "\n\n", "SELECT 1;\n", "a,b,c\n1,2,3\n", "{\"level\": \"error\", \"msg\": \"oops\"}\n",
        "127.0.0.1 - - [25/Dec/2026:15:12:20 +0000] \"GET / HTTP/1.1\" 200 12\n",
        "2026-12-25 15:12:20 ERROR: could not reach the payment service\n"}) {
    EXPECT_THROW(summary_of(text), UsageError) << text;
  }
}

TEST(LogReader, RefusesALanguageThatItDoesNotKnow) {
  for (const auto& [error_line, statement_label] : std::vector<std::array<std::string, 2>>{
           {"ERREUR:  interblocage (deadlock) détecté", "INSTRUCTION :"},
           {"ERROR:  se ha detectado un deadlock", "SENTENCIA:"},
           {"ERRORE:  rilevato deadlock", "ISTRUZIONE:"},
           {"ERROR:  デッドロックを検出しました", "文:"},
           {"错误:  检测到死锁", "语句:"},
           {"오류:  deadlock 발생했음", "명령 구문:"},
           {"FEL:  deadlock upptäckt", "SATS:"}}) {
    const std::string text =
        fmt::format("{0} {1}\n{0} {2}  LOCK stock\n", "2026-12-25 15:12:20.353 UTC [19988]",
                    error_line, statement_label);
    const auto error = thrown_by<UsageError>([&] { return summary_of(text); });
    EXPECT_TRUE(contains(error.what(), "language"));
  }
}

TEST(LogReader, ReadsPastATornLineAndSaysSo) {
  const tool::LogSummary summary = summary_of(
      "2026-12-25 15:12:20.353 UTC [19988] MENT:  SELECT 1\n" + log_text("pg15-debian.log"));
  EXPECT_EQ(totals_of(summary), whole_workload);
  EXPECT_FALSE(summary.is_complete);
#ifdef UNKNOT_WITH_REPORTS
  EXPECT_TRUE(contains(tool::log_as_text(summary, false), "line 1."));
#endif
}

TEST(LogReader, TimesAWaitToItsCancellationAndByTheLaterOfTwoTimes) {
  const tool::LogSummary summary = summary_of(
      fmt::format("{0}:01.000 UTC [7] LOG:  process 7 still waiting for ShareLock on transaction 5 "
                  "after 1000.000 ms\n"
                  "{0}:01.000 UTC [7] STATEMENT:  DELETE FROM stock\n"
                  "{0}:30.000 UTC [7] ERROR:  canceling statement due to statement timeout\n"
                  "{0}:30.000 UTC [7] STATEMENT:  DELETE FROM stock\n",
                  "2026-12-24 08:00:00 UTC 2026-12-25 15:12"),
      {.window = {"2026-12-25", {}}});
  EXPECT_EQ(totals_of(summary), (Totals{0, 1, 0, 0, 0}));
  EXPECT_EQ(summary.waits.at(0).longest, 30s);
}

TEST(LogReader, PassesOverLoggedStatementsWhateverTheySay) {
  const std::string traffic =
      "2026-12-25 16:00:00.000 UTC [7] LOG:  statement: SELECT 'ERROR:  deadlock detected\n"
      "\t2026-12-25 16:00:00.000 UTC [7] ERROR:  deadlock detected'\n";
  const tool::LogSummary summary =
      summary_of(traffic + log_text("pg15-debian.log") + traffic + traffic);
  EXPECT_EQ(totals_of(summary), whole_workload);
}

TEST(LogReader, AQuietLogNamesTheSettingToTurnOn) {
  const tool::LogSummary summary =
      summary_of("2026-12-25 15:12:20.653 UTC [19989] LOG:  checkpoint starting: time\n");
  EXPECT_EQ(totals_of(summary), Totals{});
#ifdef UNKNOT_WITH_REPORTS
  EXPECT_TRUE(contains(tool::log_as_text(summary, false), "log_lock_waits"));
#endif
}

TEST(LogReader, FiltersByTimeInTheLogsZoneOrAnother) {
  const auto deadlocks = [](const std::string& name, const std::optional<std::string>& since,
                            const std::optional<std::string>& until) {
    return summary_of(log_text(name), {.window = {since, until}}).totals.deadlocks;
  };
  EXPECT_EQ(deadlocks("pg15-debian.log", {}, "2026-12-25 15:12:22"), 3);
  EXPECT_EQ(deadlocks("pg15-debian.log", "2026-12-25T17:12:22+02:00", {}), 10);
  EXPECT_EQ(deadlocks("pg15-tz-kyiv.log", "2026-12-25 17:00", {}), 13);
  EXPECT_EQ(deadlocks("pg15-tz-kyiv.log", "2026-12-25 17:00Z", {}), 0);
  EXPECT_THROW(deadlocks("pg15-debian.log", "last tuesday", {}), UsageError);
}

std::string mangled(std::string text, std::mt19937& random) {
  constexpr std::array pieces{
      "\n",       "\t",        "\"",       ",",    "\xFF", "\x1B[2J",
      "ERROR:  ", "DETAIL:  ", "Process ", "#011", "{",    "99999999999999999999"};
  for (int edit = 0; edit < 30; ++edit) {
    const std::size_t at = random() % text.size();
    const std::size_t length = random() % 60;
    switch (random() % 4) {
      case 0:
        text.erase(at, std::min(length, text.size() - 1));
        break;
      case 1:
        text.insert(at, pieces.at(length % pieces.size()));
        break;
      case 2:
        text.insert(at, text.substr(random() % text.size(), length));
        break;
      default:
        text[at] = static_cast<char>(random());
    }
  }
  return text;
}

TEST(LogReader, SurvivesMangledLogs) {
  std::mt19937 random{7};
  int reports = 0;
  for (const KnownLog& log : known_logs()) {
    const std::string text = log_text(log.name).substr(0, 12'000);
    for (int round = 0; round < (is_thorough() ? 30 : 4); ++round) {
      try {
        const tool::LogSummary summary = summary_of(mangled(text, random));
#ifdef UNKNOT_WITH_REPORTS
        const std::string shown = tool::log_as_text(summary, false) + tool::log_as_dot(summary) +
                                  tool::log_as_html(summary);
        ASSERT_EQ(shown.find_first_of("\x1B\xFF"), std::string::npos) << log.name;
        ASSERT_EQ(tool::log_as_json(summary)["totals"]["deadlocks"], summary.totals.deadlocks);
#endif
        ++reports;
      } catch (const UsageError& refusal) {
        EXPECT_FALSE(refusal.hint().empty());
      }
    }
  }
  EXPECT_GT(reports, is_thorough() ? 600 : 70);
}

}  // namespace
}  // namespace unknot::test
