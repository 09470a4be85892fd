#include <atomic>

#include "support/database.hpp"

namespace unknot::test {
namespace {

using Counters = Database;

TEST_F(Counters, LeaveNoGapAndNoRepeatThroughRollbacksAndRetries) {
  const int wanted = is_thorough() && !sanitized ? 10'000 : 1200;
  migrate(pool);
  admin.exec("CREATE TABLE invoices (number bigint)");
  std::atomic<int> started = 0;
  const auto issue = [&] {
    for (int turn = started++; turn < wanted * 3 / 2; turn = started++) {
      try {
        transact(pool, {.first_backoff = 0ms}, [&](Transaction& tx) {
          tx.exec("INSERT INTO invoices VALUES ($1)", next_number(tx, "invoice"));
          if (turn % 3 == 0) {
            throw std::domain_error{"rolled back"};
          }
          if (turn % 100 == 1 && tx.attempt() == 1) {
            tx.exec("DO $$ BEGIN RAISE serialization_failure; END $$");
          }
        });
      } catch (const std::domain_error&) {
        EXPECT_EQ(turn % 3, 0);
      }
    }
  };
  std::vector<std::future<void>> threads;
  threads.reserve(8);
  for (int thread = 0; thread < 8; ++thread) {
    threads.push_back(in_background(issue));
  }
  for (auto& thread : threads) {
    thread.get();
  }
  EXPECT_EQ((admin
                 .exec("SELECT count(*), count(DISTINCT number), min(number), max(number) "
                       "FROM invoices")
                 .row()
                 .as<int, int, int, int>()),
            std::tuple(wanted, wanted, 1, wanted));
}

TEST_F(Counters, AskForMigrate) {
  EXPECT_THROW(transact(pool, [](Transaction& tx) { return next_number(tx, "a"); }),
               SchemaMismatch);
}

}  // namespace
}  // namespace unknot::test
