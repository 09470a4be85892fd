#include <algorithm>
#include <atomic>
#include <random>

#include "support/database.hpp"
#include "support/program.hpp"
#include "support/proxy.hpp"
#include "support/recorder.hpp"

namespace unknot::test {
namespace {

class Ordering : public Database {
 protected:
  Ordering() {
    for (const std::string table : {"a", "b", "\"Мої Рядки\""}) {
      admin.exec("CREATE TABLE " + table + " (id int PRIMARY KEY)");
      admin.exec("INSERT INTO " + table + " SELECT generate_series(1, 4)");
    }
  }

  LockOrder from_text(std::string_view text) {
    return LockOrder::from_file(directory.write("order", text));
  }

  std::string refusal(std::string_view text) {
    return thrown_by<UsageError>([&] { return from_text(text); }).what();
  }

  /// The order in which a mixed set is asked for.
  Lines sequence_under(const LockOrder& order) {
    const auto recorder = std::make_shared<Recorder>();
    Pool ordered{conninfo, {.observer = recorder, .lock_order = order}};
    transact(ordered, [&](Transaction& tx) { lock_all(tx, mixed); });
    Lines lines = recorder->take();
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with(" asks"); });
    return lines;
  }

  /// 32 threads lock random things. Returns the deadlocks, and stops at the first.
  int deadlocks_among_threads(bool ordered) {
    Pool shared{conninfo,
                {.size = 32,
                 .lock_order = {"table b", "advisory key 1", "table a"},
                 .validation = ordered ? Validation::throw_error : Validation::off}};
    std::atomic<int> deadlocks = 0;
    std::vector<std::future<void>> threads;
    threads.reserve(32);
    for (unsigned seed = 0; seed < 32; ++seed) {
      threads.push_back(in_background([&, seed] {
        std::mt19937 random{seed};
        for (int round = 0; round < (sanitized ? 15 : 60) && deadlocks == 0; ++round) {
          try {
            transact(shared, {.max_attempts = 1},
                     [&](Transaction& tx) { lock_at_random(tx, random, ordered); });
          } catch (const Deadlock&) {
            ++deadlocks;
          }
        }
      }));
    }
    for (auto& thread : threads) {
      thread.get();
    }
    return deadlocks;
  }

  static void lock_at_random(Transaction& tx, std::mt19937& random, bool ordered) {
    const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
    LockSet locks;
    for (int left = 2 + below(5); left > 0; --left) {
      const char* table = std::array{"a", "b", "Мої Рядки"}.at(random() % 3);
      if (const int kind = below(4); kind == 0) {
        locks.table(table, static_cast<TableLock>(below(8)));
      } else if (kind == 1) {
        locks.advisory("key " + std::to_string(below(3)), static_cast<AdvisoryLock>(below(2)));
      } else {
        locks.rows(table, "id", 1 + below(4), static_cast<RowLock>(below(4)));
      }
      if (!ordered) {
        lock_all(tx, std::exchange(locks, {}));
      }
    }
    lock_all(tx, locks);
  }

  TemporaryDirectory directory;
  LockSet mixed = LockSet{}
                      .rows("a", "id", 1)
                      .table("b", TableLock::share)
                      .advisory("tenant:7")
                      .rows("Мої Рядки", "id", 1)
                      .advisory("night # shift");
};

TEST_F(Ordering, AFileGivesTheSameOrderHoweverItIsSaved) {
  const Lines expected{" asks FOR NO KEY UPDATE Мої Рядки 1", " asks EXCLUSIVE  tenant:7",
                       " asks SHARE b", " asks EXCLUSIVE  night # shift",
                       " asks FOR NO KEY UPDATE a 1"};
  EXPECT_EQ(sequence_under(
                {"table Мої Рядки", "advisory tenant:*", "table b", "advisory \"night # shift\""}),
            expected);
  EXPECT_EQ(sequence_under(from_text("\xEF\xBB\xBFTABLE \"Мої Рядки\"\r\n\r\n# all tenants\r\n"
                                     "  Advisory\ttenant:*  # first\r\ntable Public.B \r\n"
                                     "advisory \"night # shift\"")),
            expected);
}

TEST_F(Ordering, ABadFileIsRefusedWithItsLine) {
  EXPECT_TRUE(
      contains(refusal("table a\ntable public.a\n"), "order:2: table public.a is a repeat of"));
  EXPECT_TRUE(contains(refusal("table a\nadvisory x\n\ntable a\n"),
                       "cycle: it would come both before and after advisory x"));
  EXPECT_TRUE(contains(refusal("table a\naccounts\n"), "order:2: \"accounts\" is not"));
  EXPECT_TRUE(contains(refusal("table a.b.c\n"), "order:1:"));
  EXPECT_TRUE(contains(refusal("# nothing\n"), "declares nothing"));
  EXPECT_TRUE(contains(refusal(std::string{"\xFF\xFEt\0a\0", 6}), "UTF-8"));
  EXPECT_TRUE(contains(refusal(std::string(2'000'000, '\n')), "1 MB"));
  EXPECT_THROW(LockOrder::from_file(directory.path() / "absent"), UsageError);
  EXPECT_THROW(LockOrder::from_file(directory.path()), UsageError);
}

TEST_F(Ordering, AWholeSetIsOneRoundTrip) {
  Proxy proxy{shared_server()};
  Pool watched{proxy.conninfo(conninfo)};
  transact(watched, [&](Transaction& tx) { lock_all(tx, mixed); });  // looks the tables up
  transact(watched, [&](Transaction& tx) {
    proxy.take_requests();
    lock_all(tx, mixed, Wait::at_most(1min));
    EXPECT_EQ(proxy.take_requests().size(), 1);
  });
}

TEST_F(Ordering, RandomSetsNeverDeadlockInOrder) {
  EXPECT_EQ(deadlocks_among_threads(true), 0);
  EXPECT_EQ(deadlocks_after_disconnect(), 0);
}

TEST_F(Ordering, TheSameSetsDoDeadlockWithoutIt) {
  EXPECT_GT(deadlocks_among_threads(false), 0);
}

}  // namespace
}  // namespace unknot::test
