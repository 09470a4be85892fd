// What every command owes to the files that it is given.
#include "system/files.hpp"

#include <filesystem>

#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {
namespace {

class CommandFiles : public Database {
 protected:
  /// Runs `unknot WORDS` from a shell in the test's directory.
  Finished run_here(const std::string& words) {
    return Running{{.command = {"sh", "-c", R"(umask 022; cd "$1"; exec "$0" -d "$2" )" + words,
                                UNKNOT_PROGRAM, directory.path(), conninfo}}}
        .finish();
  }

  bool is_private(const std::string& name) {
    using std::filesystem::perms;
    return std::filesystem::status(directory.path() / name).permissions() ==
           (perms::owner_read | perms::owner_write);
  }

  TemporaryDirectory directory;
};

TEST_F(CommandFiles, NoOutputOverwritesAnInput) {
  const std::string content = "table accounts\n";
  const std::string input = directory.write("in.sql", content);
  std::filesystem::create_symlink(input, directory.path() / "link");
  for (const char* words :
       {"check in.sql in.sql -o ./in.sql", "check --schema in.sql a.sql -o link",
        "check in.sql in.sql --save in.sql", "replay in.sql -o in.sql", "log in.sql -o in.sql",
        "log . -o in.sql", "log -o in.sql < in.sql", "queue add q -o in.sql < in.sql",
        "lock --order in.sql -o in.sql job -- true", "lock -o in.sql job -- ./in.sql",
        "queue work q -o in.sql -- sh in.sql", "record --baseline in.sql -o in.sql -- true",
        "record --order in.sql --write-baseline in.sql -- true",
        "record -o in.sql -- psql -f in.sql"}) {
    const Finished finished = run_here(words);
    EXPECT_EQ(finished.status, 2) << words;
    EXPECT_TRUE(contains(finished.errors, "would overwrite")) << words;
    EXPECT_EQ(tool::read_file(input), content) << words;
    tool::write_file(input, content);
  }
}

TEST_F(CommandFiles, TwoOutputsCannotShareAFile) {
  const Finished finished = run_here("check a.sql b.sql --save out -o ./out");
  EXPECT_EQ(finished.status, 2);
  EXPECT_TRUE(contains(finished.errors, "--save and --output"));
  EXPECT_EQ(run_here("lock -o /dev/null job -- cat /dev/null < /dev/null").status, 0);
}

TEST_F(CommandFiles, ABaselineMayBeBroughtUpToDate) {
  std::ignore = directory.write("baseline", "");
  const Finished finished = run_here("record --baseline baseline --write-baseline baseline");
  EXPECT_TRUE(contains(finished.errors, "record needs a command to run"));
}

TEST_F(CommandFiles, ThoseThatHoldRealDataAreForTheirOwnerAlone) {
  std::ignore = directory.write("old.spec", "from an earlier run");
  const std::string check = "check " UNKNOT_TEST_DATA "/cases/row-order.bug.spec";
  ASSERT_EQ(run_here(check + " --save old.spec -o report").status, 1);
  EXPECT_TRUE(is_private("old.spec"));
  EXPECT_TRUE(is_private("report"));
  EXPECT_TRUE(tool::read_file(directory.path() / "old.spec").starts_with("# A deadlock"));
}

TEST_F(CommandFiles, AResultForAClosedOutputIsNotLostInSilence) {
  const Finished finished = run_here("migrate >&-");
  EXPECT_EQ(finished.status, 3);
  EXPECT_TRUE(contains(finished.errors, "cannot write the result"));
}

}  // namespace
}  // namespace unknot::test
