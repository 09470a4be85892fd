#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "log/fixture.hpp"

namespace unknot::test {
namespace {

nlohmann::json log_json(Words words) {
  words.insert(words.begin(), {"log", "--format", "json"});
  return nlohmann::json::parse(run_unknot(words).output);
}

TEST(LogProgram, ReadsStandardInputAndExitsWithOneForADeadlock) {
  const Finished run = Running{{.command = {"sh", "-c", R"(cat "$1" | "$0" log)", UNKNOT_PROGRAM,
                                            log_path("derived-gzip.log.gz")}}}
                           .finish();
  EXPECT_EQ(run.status, 1);
  for (const char* part : {"13 deadlocks of 9 shapes", "3 deadlocks on accounts", "likely cause",
                           "only the waiting statements", "unknot record", "by total time"}) {
    EXPECT_TRUE(contains(run.output, part));
  }
}

TEST(LogProgram, ReadsAFolderAndSaysWhatItSkipped) {
  const TemporaryDirectory folder;
  std::ignore = folder.write("postgresql.log", log_text("pg15-de.log"));
  std::ignore = folder.write("postgresql.log.2.gz", log_text("derived-gzip.log.gz"));
  const std::string other = folder.write("notes.txt", "Call the bank.\n");
  const nlohmann::json report = log_json({folder.path()});
  EXPECT_EQ(report["totals"]["deadlocks"], 26);
  EXPECT_EQ(report["totals"]["deadlock_shapes"], 9);
  EXPECT_TRUE(contains(report["notes"].dump(), "notes.txt"));
  EXPECT_FALSE(contains(report["notes"].dump(), "counted twice"));
  std::ignore = folder.write("copy.log", log_text("pg15-de.log"));
  EXPECT_TRUE(contains(log_json({folder.path()})["notes"].dump(), "counted twice"));
  EXPECT_EQ(run_unknot({"log", other}).status, 2);
  EXPECT_EQ(run_unknot({"log", folder.path() / "missing"}).status, 2);
}

TEST(LogProgram, ACutArchiveIsUnfinished) {
  const TemporaryDirectory folder;
  const std::string whole = log_text("derived-gzip.log.gz");
  const Finished run = run_unknot({"log", folder.write("a.gz", whole.substr(0, whole.size() / 2))});
  EXPECT_EQ(run.status, 3);
  EXPECT_TRUE(contains(run.output, "damaged"));
}

TEST(LogProgram, ChromiumShowsHostileQueriesAsText) {
  const TemporaryDirectory folder;
  const std::string log =
      folder.write("log", replaced(log_text("pg15-debian.log"), "alert(1)", "document.write(6*7)"));
  const std::string page = folder.path() / "report.html";
  run_unknot({"log", "--format", "html", "-o", page, log});
  const Finished browser =
      Running{{.command = {"chromium", "--headless", "--no-sandbox", "--disable-gpu",
                           "--disable-background-networking",
                           "--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom", "file://" + page},
               .environment = {{"HOME", folder.path()}}}}
          .finish();
  EXPECT_TRUE(contains(browser.output, "&lt;script&gt;document.write(6*7)"));
  EXPECT_TRUE(contains(browser.output, "<svg"));
  EXPECT_FALSE(contains(browser.output, "<script"));
}

TEST(LogProgram, ReadsAZoneAlikeWhereverItRuns) {
  const TemporaryDirectory folder;
  const auto first = [&](const std::string& zone, const std::string& readers,
                         const Words& more = {}) {
    const std::string log =
        folder.write("log", "2026-01-05 10:00:00 " + zone + " [7] ERROR:  deadlock detected\n");
    Words words{"log", "--format", "json", log};
    words.insert(words.end(), more.begin(), more.end());
    const auto report = nlohmann::json::parse(run_unknot(words, {{"TZ", readers}}).output);
    return report["first"].get<std::string>().substr(11, 2) +
           (contains(report["notes"].dump(), "--time-zone") ? " assumed" : "");
  };
  EXPECT_EQ(first("PST", "Asia/Manila"), "18");
  EXPECT_EQ(first("PST", "UTC", {"--time-zone", "Asia/Manila"}), "02");
  EXPECT_EQ(first("CST", "Asia/Shanghai", {"--time-zone", "America/Chicago"}), "16");
  EXPECT_EQ(first("CST", "America/Chicago"), "16 assumed");
}

TEST(LogProgram, NamesTheLinesInTags) {
  const TemporaryDirectory folder;
  const std::string log =
      folder.write("log", replaced(log_text("../log-exports/heroku-old.log"), "WHERE id = 1",
                                   "WHERE id = 1 /*file='app%2Fstock.rb',line='12'*/"));
  EXPECT_TRUE(contains(run_unknot({"log", log}).output, "|     app/stock.rb:12"));
  EXPECT_EQ(log_json({log})["deadlock_groups"][0]["locations"][0]["line"], 12);
}

using LogOfALiveServer = Database;

TEST_F(LogOfALiveServer, HasItsTablesNamed) {
  admin.exec_script("CREATE TABLE stock (); CREATE TABLE shipments ()");
  Connection first = holding("LOCK stock");
  Connection second{conninfo};
  second.exec_script("BEGIN; LOCK shipments");
  auto survivor = in_background([&] { first.exec("LOCK shipments"); });
  wait_for_waiters();
  EXPECT_THROW(second.exec("LOCK stock"), Deadlock);
  survivor.get();

  const nlohmann::json report = log_json({"-d", conninfo, shared_server().directory() / "log"});
  EXPECT_TRUE(contains(report["deadlock_groups"].dump(), R"("table":"shipments")"));
}

}  // namespace
}  // namespace unknot::test
