#include "record/assembler.hpp"

#include <gtest/gtest.h>

namespace unknot::test {
namespace {

// The catalog shows a new table only after its commit, which may come between two observations.
TEST(Assembling, ChargesNoLaterStatementWithTheLockOnANewTable) {
  constexpr std::uint32_t fees = 20'000;
  tool::Catalog catalog;
  tool::Recording recording;
  tool::Assembler assembler{catalog, recording, {}};
  const auto client = std::make_shared<tool::RecordedClient>();
  const auto observe = [&](const std::string& sql, bool is_last) {
    tool::Observation seen{.client = client,
                           .exchange = {{{.sql = sql}}, {{.tag = "OK"}}, is_last},
                           .has_locks = true};
    if (!is_last) {
      seen.relation_locks = {{fees, TableLock::access_exclusive}};
    }
    assembler.add({}, {seen}, 0);
  };

  observe("CREATE TABLE fees (account int)", false);
  catalog.add(0, fees, fees, {.name = "fees", .is_new = true});
  observe("ALTER TABLE fees ADD PRIMARY KEY (account)", false);
  observe("COMMIT", true);

  const tool::Sample& migration = recording.variants.at(0).samples.at(0);
  EXPECT_TRUE(migration.steps.at(1).locks.empty());
  EXPECT_EQ(migration.role, tool::Sample::Role::scaffolding);
}

}  // namespace
}  // namespace unknot::test
