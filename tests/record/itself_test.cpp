#include "record/fixture.hpp"

namespace unknot::test {
namespace {

TEST_F(Record, FindsNothingInTheLibraryItself) {
  const std::string schema = UNKNOT_TEST_DATA "/../../soak/schema.sql";
  const Finished finished =
      record({"--races"}, {"sh", "-ec", R"("$0" migrate; "$1" -qX -f "$2"; "$3" once "$4" itself)",
                           UNKNOT_PROGRAM, shared_server().binaries() / "psql", schema, SOAK_CLIENT,
                           directory.path() / "diary"});
  EXPECT_EQ(gaps(), none);
  EXPECT_EQ(finished.status, 0) << finished.errors;
  EXPECT_EQ(findings(), none) << report.dump(2);
  EXPECT_EQ(races(), none) << report.dump(2);
  EXPECT_EQ(std::ranges::count(stalls(), "second_connection"), 0) << report.dump(2);
  EXPECT_GT(report.at("coverage").at("transactions"), 100);
  EXPECT_GT(count("receipts"), 0);
  EXPECT_FALSE(contains(tool::read_file(directory.path() / "diary"), "surprise"));
}

}  // namespace
}  // namespace unknot::test
