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
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator{UNKNOT_TEST_DATA "/cases"}) {
    if (entry.path().extension() == ".spec") {
      names.insert(entry.path().parent_path() / entry.path().stem().stem());
    }
  }
  ASSERT_EQ(names.size(), 34);
  std::size_t number = 2;  // other ones than `check` gets
  for (const std::string& name : names) {
    if (is_sampled(number++)) {
      // The first needs a third commit halfway through, and the second's TRUNCATE is clean-up.
      const bool is_missed =
          name.ends_with("key-deleted-between-inserts") || name.ends_with("truncate-vs-fk-insert");
      EXPECT_EQ(std::ranges::count(findings_in_case(name + ".bug.spec"), "confirmed") == 0,
                is_missed)
          << name;
      EXPECT_EQ(findings_in_case(name + ".fixed.spec"), none) << name;
    }
  }
}

}  // namespace
}  // namespace unknot::test
