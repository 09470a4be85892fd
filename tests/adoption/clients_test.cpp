// Real drivers and applications, and the source lines that their findings name.
#include <sstream>

#include "record/fixture.hpp"
#include "server/conninfo.hpp"

namespace unknot::test {
namespace {

const std::string example_folder = UNKNOT_TEST_DATA "/../../examples/";
constexpr std::chrono::minutes longest_download{8};

class Applications : public Record {
 protected:
  void SetUp() override {
    if (sanitized) {
      GTEST_SKIP() << "slow, and the other tests run the same code";
    }
    Record::SetUp();
  }

  void expect_five_bugs_and_a_clean_fix(const Words& command, const std::set<std::string>& lines,
                                        const std::set<std::string>& race_lines,
                                        const std::string& one_test) {
    const Finished broken = record({"--races"}, command);
    EXPECT_EQ(broken.status, 1) << broken.output << broken.errors;
    EXPECT_EQ(findings(), Words(3, "confirmed"));
    for (const char* sign :
         {"balance", R"("cause":"foreign_key")", R"("cause_name":"take_from_stock")"}) {
      EXPECT_TRUE(contains(report["findings"].dump(), sign));
    }
    EXPECT_EQ(places(), lines);
    EXPECT_TRUE(contains(report["findings"].dump(), one_test));
    EXPECT_EQ(races(), (Words{"confirmed lost_update", "confirmed check_then_act"}));
    EXPECT_EQ(places("races"), race_lines);
    EXPECT_EQ(record({"--races"}, command, {{"SHOP", "fixed"}}).status, 0);
    EXPECT_EQ(findings(), none);
    EXPECT_EQ(races(), none);
  }

  /// Returns the copy.
  std::string copy_of(const std::string& folder) {
    const std::string copy = directory.path() / "application";
    std::filesystem::copy(folder, copy, std::filesystem::copy_options::recursive);
    if (std::filesystem::exists(copy + "/package.json")) {
      // Weighing the ORMs' optional peers would double the download.
      const Finished installed =
          Running{{.command = {"npm", "install", "--prefix", copy, "--no-audit", "--no-fund",
                               "--ignore-scripts", "--prefer-offline", "--legacy-peer-deps"}}}
              .finish(longest_download);
      EXPECT_EQ(installed.status, 0) << installed.errors;
    }
    return copy;
  }

  static std::string marked_lines(const std::filesystem::path& file) {
    std::istringstream source{tool::read_file(file)};
    std::string marked;
    int number = 0;
    for (std::string line; std::getline(source, line);) {
      ++number;
      if (line.ends_with(" in the cycle")) {
        marked +=
            (marked.empty() ? "" : " ") + file.filename().string() + ':' + std::to_string(number);
      }
    }
    return marked;
  }

  /// Each row of its index.tsv has a name, the file with the marked lines, a test and a command.
  void expect_marked_lines_in(const std::string& language) {
    const std::string copy = copy_of(UNKNOT_TEST_DATA "/clients/" + language);
    std::istringstream index{tool::read_file(copy + "/index.tsv")};
    int rows = 0;
    for (std::string name, file, test, command;
         std::getline(index, name, '\t') && std::getline(index, file, '\t') &&
         std::getline(index, test, '\t') && std::getline(index, command);
         ++rows) {
      SCOPED_TRACE(name);
      use_new_database();
      const Finished finished =
          record({"--fail-on", "never"}, {"env", "--chdir", copy, "sh", "-c", command});
      ASSERT_EQ(finished.status, 0) << finished.output << finished.errors;
      ASSERT_EQ(findings(), confirmed);
      EXPECT_EQ(places(), std::set{marked_lines(std::filesystem::path{copy} / file)});
      EXPECT_TRUE(contains(report["findings"][0]["locations"][0]["test"].dump(), test));
    }
    EXPECT_GT(rows, 0);
  }
};

TEST_F(Applications, NodeShopAndItsQueryOnThePoolInsideATransaction) {
  const std::string shop = copy_of(example_folder + "node-shop");
  expect_five_bugs_and_a_clean_fix(
      {"npm", "test", "--prefix", shop},
      {"broken.js:4 broken.js:5", "broken.js:11 broken.js:12", "broken.js:20"},
      {"broken.js:26 broken.js:27", "broken.js:33 broken.js:35"}, "charges a fee");

  EXPECT_EQ(record({"--idle-limit", "1m"}, {"node", shop + "/nested.js"}).status, 0);
  EXPECT_EQ(stalls(), Words{"second_connection"});
  EXPECT_EQ(places("stalls"), std::set<std::string>{"nested.js:6 nested.js:7"});
}

TEST_F(Applications, DjangoShop) {
  expect_five_bugs_and_a_clean_fix(
      {"/usr/bin/python3", "-B", example_folder + "django-shop/manage.py", "test", "shop"},
      {"broken.py:10 broken.py:11", "broken.py:17 broken.py:18", "broken.py:26"},
      {"broken.py:31 broken.py:33", "broken.py:39 broken.py:42"}, "test_charges_a_fee");
}

TEST_F(Applications, RailsShop) {
  expect_five_bugs_and_a_clean_fix(
      {"ruby", example_folder + "rails-shop/shop_test.rb"},
      {"broken.rb:5 broken.rb:6", "broken.rb:13 broken.rb:14", "broken.rb:22"},
      {"broken.rb:28 broken.rb:29", "broken.rb:35 broken.rb:38"}, "charges_a_fee");
}

TEST_F(Applications, NodeDrivers) {
  expect_marked_lines_in("node");
}

TEST_F(Applications, JestDrizzleAndTypeOrm) {
  if (!is_thorough()) {
    GTEST_SKIP() << "they take 400 packages";
  }
  expect_marked_lines_in("node-large");
}

TEST_F(Applications, PythonDrivers) {
  expect_marked_lines_in("python");
}

TEST_F(Applications, RubyDriver) {
  expect_marked_lines_in("ruby");
}

TEST_F(Applications, Jdbc) {
  const Finished finished = record(
      {},
      {"sh", "-c",
       R"(java -cp /usr/share/java/postgresql.jar "$0" jdbc:postgresql://$PGHOST:$PGPORT/$PGDATABASE)",
       UNKNOT_TEST_DATA "/Client.java"});
  EXPECT_EQ(finished.output, "0 11.50 \\x00ff\n1 9.50 \\x00ff\n2 10.50 \\x00ff\n")
      << finished.errors;
  EXPECT_EQ(findings(), confirmed) << report.dump(1);
}

TEST_F(Applications, PgbenchInEveryModeHasNoFinding) {
  const std::string pgbench = shared_server().binaries() / "pgbench";
  ASSERT_EQ(record({}, {pgbench, "--initialize", "--quiet"}).status, 0);
  for (const char* mode : {"simple", "extended", "prepared"}) {
    const Finished finished =
        record({}, {pgbench, "--client=8", "--transactions=50", "--protocol", mode});
    EXPECT_EQ(finished.status, 0) << finished.errors;
    EXPECT_TRUE(contains(finished.output, "processed: 400/400"));
    EXPECT_EQ(findings(), none);
    EXPECT_GE(report["coverage"]["transactions"], 400);
  }
  EXPECT_EQ(count("pgbench_branches WHERE bbalance = (SELECT sum(abalance) FROM pgbench_accounts)"),
            1);
}

}  // namespace
}  // namespace unknot::test
