// PROGRAM [FOLDER] [GoogleTest's flags]
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include <gtest/gtest.h>

#include "support/database.hpp"

namespace {

std::string filter_for(const std::string& folder) {
  std::string filter;
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int number = 0; number < all.total_test_suite_count(); ++number) {
    const testing::TestSuite& suite = *all.GetTestSuite(number);
    for (int place = 0; place < suite.total_test_count(); ++place) {
      const testing::TestInfo& test = *suite.GetTestInfo(place);
      if (std::filesystem::path{test.file()}.parent_path().filename() == folder) {
        filter += std::string{suite.name()} + '.' + test.name() + ':';
      }
    }
  }
  return filter;
}

}  // namespace

int main(int argc, char** argv) {
  unknot::tool::ignore_connection_environment();
  unsetenv("DATABASE_URL");
  setenv("RC_PARAMS",
         unknot::test::is_thorough() ? "seed=20240229 max_success=200"
                                     : "seed=20240229 max_success=60",
         0);
  testing::InitGoogleTest(&argc, argv);
  if (argc > 1) {
    const std::string filter = filter_for(argv[1]);
    if (filter.empty()) {
      std::cerr << "This program has no tests from the folder " << argv[1] << ".\n";
      return 2;
    }
    GTEST_FLAG_SET(filter, filter);
  }
  const int status = RUN_ALL_TESTS();
  unknot::test::stop_shared_server();
  return status;
}
