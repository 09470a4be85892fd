#include <thread>

#include "support/database.hpp"

namespace unknot::test {
namespace {

class LongHolds : public Database {
 protected:
  struct Listener : Observer {
    std::vector<LongHoldEvent> events;
    void on_long_hold(const LongHoldEvent& event) noexcept override { events.push_back(event); }
  };

  void set_threshold(std::chrono::milliseconds threshold) {
    pool = Pool{conninfo, {.observer = listener, .long_hold = threshold}};
  }

  std::shared_ptr<Listener> listener = std::make_shared<Listener>();
};

TEST_F(LongHolds, AreSplitIntoTimeInsideAndOutsideTheDatabase) {
  set_threshold(100ms);
  transact(pool, [](Transaction& tx) {
    lock_advisory(tx, 1);
    std::this_thread::sleep_for(80ms);  // stands for a call to another service
    tx.exec("SELECT pg_sleep(0.06)");
  });
  ASSERT_EQ(listener->events.size(), 1);
  const LongHoldEvent& event = listener->events.front();
  EXPECT_GE(event.outside_database, 80ms);
  EXPECT_GE(event.held - event.outside_database, 59ms);
  EXPECT_TRUE(contains(event.where.file_name(), "long_hold_test.cpp"));
}

TEST_F(LongHolds, AreReportedOnRollbackButNotBelowTheThresholdOrWithoutLocks) {
  const auto failing = [](Transaction& tx) {
    lock_advisory(tx, 1);
    throw std::domain_error{"no"};
  };
  set_threshold(1h);
  EXPECT_THROW(transact(pool, failing), std::domain_error);
  set_threshold(0ms);
  EXPECT_THROW(transact(pool, [](Transaction&) { throw std::domain_error{"no"}; }),
               std::domain_error);
  EXPECT_EQ(listener->events.size(), 0);
  EXPECT_THROW(transact(pool, failing), std::domain_error);
  EXPECT_EQ(listener->events.size(), 1);
}

}  // namespace
}  // namespace unknot::test
