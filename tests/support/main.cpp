#include <cstdlib>

#include <gtest/gtest.h>

#include "support/database.hpp"

int main(int argc, char** argv) {
  unknot::tool::ignore_connection_environment();
  unsetenv("DATABASE_URL");
  setenv("RC_PARAMS", "seed=20240229 max_success=200", 0);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  unknot::test::stop_shared_server();
  return status;
}
