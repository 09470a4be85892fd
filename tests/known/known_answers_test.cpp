#include <fstream>
#include <sstream>

#include "record/fixture.hpp"
#include "sql/parse_spec.hpp"

namespace unknot::test {
namespace {

const std::string recordings = UNKNOT_TEST_DATA "/recordings/";

std::vector<Words> rows_in(const std::string& path) {
  std::ifstream file{path};
  std::vector<Words> rows;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::istringstream cells{line};
    Words& row = rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) {
      row.push_back(cell);
    }
  }
  return rows;
}

class KnownAnswers : public Record {
 protected:
  int record_file(const std::string& path, const Words& flags = {}) {
    use_new_database();
    return record(flags, psql(tool::read_file(path))).status;
  }

  /// Its tables are there before the recording, so its DDL is a migration.
  Words findings_in_case(const std::filesystem::path& path) {
    const tool::Spec spec = tool::load_spec(path);
    use_new_database();
    for (const tool::SqlBlock& block : spec.setup) {
      Connection{conninfo}.exec_script(block.sql);
    }
    return findings_in(as_serial_script(spec));
  }
};

TEST_F(KnownAnswers, TheHabitsOfRealSuites) {
  const std::vector<Words> rows = rows_in(recordings + "expected.tsv");
  ASSERT_EQ(rows.size(), 17);
  for (const Words& row : rows) {
    const int expected = std::stoi(row[2]);
    const int status = record_file(recordings + row[0], row[1].empty() ? Words{} : Words{row[1]});
    EXPECT_EQ(status, std::min(expected, 1)) << row[0];
    EXPECT_EQ(std::ranges::count(findings(), "confirmed"), expected) << row[0];
    EXPECT_EQ(gaps(), none) << row[0];
    EXPECT_EQ(report["complete"], true);
  }
}

TEST_F(KnownAnswers, ABaselineAcceptsWhatItSawAndNoMore) {
  const std::string folder = recordings + "baselines/";
  const std::string baseline = directory.path() / "baseline";
  const std::vector<Words> rows = rows_in(folder + "expected.tsv");
  ASSERT_EQ(rows.size(), 5);
  for (const Words& row : rows) {
    record_file(folder + row[0] + ".before.sql", {"--write-baseline", baseline});
    EXPECT_EQ(record_file(folder + row[0] + ".after.sql", {"--baseline", baseline}),
              std::stoi(row[1]))
        << row[0];
    EXPECT_NE(findings(), none) << row[0];
  }
}

TEST_F(KnownAnswers, TheBugsAreConfirmedAndTheirFixesAreNot) {
  std::set<std::string> missed;
  int bugs = 0;
  for (const auto& entry : std::filesystem::directory_iterator{UNKNOT_TEST_DATA "/cases"}) {
    const std::string name = entry.path().filename();
    if (name.ends_with(".fixed.spec")) {
      EXPECT_EQ(findings_in_case(entry), none) << name;
    } else if (name.ends_with(".bug.spec")) {
      ++bugs;
      if (std::ranges::count(findings_in_case(entry), "confirmed") == 0) {
        missed.insert(name);
      }
    }
  }
  EXPECT_EQ(bugs, 34);
  // The first needs a third commit halfway through, and the second's TRUNCATE is clean-up.
  EXPECT_EQ(missed, (std::set<std::string>{"key-deleted-between-inserts.bug.spec",
                                           "truncate-vs-fk-insert.bug.spec"}));
}

}  // namespace
}  // namespace unknot::test
