#include "support/database.hpp"
#include "support/recorder.hpp"

namespace unknot::test {
namespace {

using Work = std::function<void(Transaction&)>;

class Validating : public Database {
 protected:
  Validating() {
    admin.exec_script(R"(CREATE TABLE a (id int PRIMARY KEY, code text UNIQUE);
                         INSERT INTO a SELECT n, 'c' || 20 - n FROM generate_series(1, 12) n;
                         CREATE TABLE b (LIKE a INCLUDING ALL); INSERT INTO b TABLE a;
                         CREATE TABLE c (LIKE a INCLUDING ALL); INSERT INTO c TABLE a)");
    declare({});
  }

  void declare(const LockOrder& order) {
    pool = Pool{conninfo, {.lock_order = order, .validation = Validation::throw_error}};
  }

  /// Empty if the validator has no objection.
  std::string objection(const Work& work) {
    try {
      transact(pool, work);
      return "";
    } catch (const LockOrderViolation& violation) {
      return violation.message();
    }
  }

  static Work rows_of(Lines tables, Wait wait = Wait::forever()) {
    return [tables = std::move(tables), wait](Transaction& tx) {
      for (const std::string& table : tables) {
        lock_rows(tx, table, "id", 1, {.wait = wait});
      }
    };
  }

  static std::string line(int offset, std::source_location here = std::source_location::current()) {
    return "validator_test.cpp:" + std::to_string(static_cast<int>(here.line()) + offset);
  }
};

TEST_F(Validating, CatchesALockAgainstTheDeclaredOrderAndNamesBothLines) {
  declare({"advisory job:*", "table b", "table a"});
  const std::string message = objection([](Transaction& tx) {
    lock_rows(tx, "a", "id", 1);
    lock_tables(tx, "public.b", TableLock::share);
  });
  const std::string later = line(-2);
  const std::string earlier = line(-4);
  EXPECT_TRUE(contains(message, later + ", after table a"));
  EXPECT_TRUE(contains(message, earlier + ", against"));
  EXPECT_TRUE(contains(message, "against the declared order"));
  EXPECT_EQ(objection(rows_of({"b", "a", "c"})), "");
  EXPECT_TRUE(contains(objection([](Transaction& tx) {
                         lock_rows(tx, "b", "id", 1);
                         lock_advisory(tx, "job:7");
                       }),
                       "advisory lock job:7"));
}

TEST_F(Validating, CatchesALowerKeyAfterAHigherOne) {
  const auto in_turn = [&](const char* column, const Key& first, const Key& second) {
    return objection([&](Transaction& tx) {
      lock_rows(tx, "a", "id", first);
      lock_rows(tx, "a", column, second);
    });
  };
  EXPECT_TRUE(contains(in_turn("id", 10, 9), "row (9) of table a is locked at"));
  EXPECT_TRUE(contains(in_turn("id", 10, 9), "after the higher row (10)"));
  EXPECT_EQ(in_turn("id", 9, 10), "");
  EXPECT_EQ(in_turn("id", 9, "09"), "");
  EXPECT_EQ(in_turn("code", 9, "c10"), "");  // that is row 10
  EXPECT_NE(in_turn("code", 9, "c12"), "");
}

TEST_F(Validating, ComparesKeysAsTheServerDoes) {
  if (!has_icu()) {
    GTEST_SKIP() << "the server has no ICU";
  }
  admin.exec_script(
      R"(CREATE TABLE w (n int, word text COLLATE "en-US-x-icu", PRIMARY KEY (n, word));
                       INSERT INTO w VALUES (1, 'a'), (1, 'B'))");
  const auto in_turn = [&](const char* first, const char* second) {
    return objection([&](Transaction& tx) {
      lock_rows(tx, "w", {"n", "word"}, Key{1, first});
      lock_rows(tx, "w", {"n", "word"}, Key{1, second});
    });
  };
  EXPECT_EQ(in_turn("a", "B"), "");
  EXPECT_NE(in_turn("B", "a"), "");
}

TEST_F(Validating, CatchesTheUpgradesThatDeadlock) {
  const auto rows = [&](RowLock first, RowLock second) {
    return objection([&](Transaction& tx) {
      lock_rows(tx, "a", "id", 1, {first});
      lock_rows(tx, "a", "id", 1, {second});
    });
  };
  EXPECT_TRUE(
      contains(rows(RowLock::share, RowLock::no_key_update), "upgraded to FOR NO KEY UPDATE"));
  EXPECT_NE(rows(RowLock::key_share, RowLock::update), "");
  EXPECT_EQ(rows(RowLock::key_share, RowLock::no_key_update), "");
  EXPECT_EQ(rows(RowLock::update, RowLock::share), "");
  EXPECT_TRUE(contains(objection([](Transaction& tx) {
                         lock_advisory(tx, "x", {AdvisoryLock::shared});
                         lock_advisory(tx, "x");
                       }),
                       "upgraded"));
  EXPECT_TRUE(contains(objection([](Transaction& tx) {
                         lock_rows(tx, "a", "id", 1);
                         lock_tables(tx, "a", TableLock::exclusive);
                       }),
                       "from ROW SHARE"));
}

TEST_F(Validating, LearnsOppositeOrdersWithNothingDeclared) {
  transact(pool, [](Transaction& tx) {
    lock_rows(tx, "a", "id", 1);
    lock_rows(tx, "b", "id", 1);
  });
  const std::string first_path = line(-2);
  const std::string message = objection([](Transaction& tx) {
    lock_rows(tx, "b", "id", 2);
    lock_rows(tx, "a", "id", 2);
  });
  EXPECT_TRUE(contains(message, line(-2)));
  EXPECT_TRUE(contains(message, first_path));
  EXPECT_NE(objection(rows_of({"b", "a"})), "");  // every time
  EXPECT_EQ(objection(rows_of({"a", "b"})), "");
}

TEST_F(Validating, LearnsLongerCyclesAndThoseThroughCountersAndAdvisoryLocks) {
  migrate(pool);
  EXPECT_EQ(objection([](Transaction& tx) {
              lock_advisory(tx, {1, 2, 3});
              lock_rows(tx, "a", "id", 1);
            }),
            "");
  EXPECT_EQ(objection([](Transaction& tx) {
              lock_rows(tx, "a", "id", 1);
              std::ignore = next_number(tx, "invoice");
            }),
            "");
  EXPECT_TRUE(contains(objection([](Transaction& tx) {
                         std::ignore = next_number(tx, "invoice");
                         lock_advisory(tx, 1);
                       }),
                       "counter invoice was locked after table a"));
}

TEST_F(Validating, WhatDoesNotWaitRaisesNoAlarmButCountsAsHeld) {
  declare({"advisory first", "table a", "table b"});
  EXPECT_EQ(objection(rows_of({"b", "a"}, Wait::nowait())), "");
  EXPECT_EQ(objection(rows_of({"b", "a"}, Wait::skip_locked())), "");
  EXPECT_NE(objection(rows_of({"b", "a"}, Wait::at_most(1s))), "");
  EXPECT_EQ(objection([](Transaction& tx) {
              lock_rows(tx, "b", "id", 1);
              EXPECT_TRUE(try_lock_advisory(tx, "first"));
            }),
            "");
  EXPECT_NE(objection([](Transaction& tx) {
              rows_of({"b"}, Wait::nowait())(tx);
              rows_of({"a"})(tx);
            }),
            "");
}

TEST_F(Validating, WhatIsAlreadyHeldMayBeAskedForAgain) {
  declare({"table a", "table b"});
  EXPECT_EQ(objection(rows_of({"a", "b", "a"})), "");
}

TEST_F(Validating, ForgetsWhatASavepointGaveUp) {
  declare({"table a", "table b"});
  const auto after_savepoint = [&](bool kept) {
    return objection([&](Transaction& tx) {
      lock_rows(tx, "a", "id", 1);
      try {
        tx.savepoint([&](Transaction& inner) {
          lock_all(inner, LockSet{}.rows("a", "id", 9).rows("b", "id", 1));
          inner.exec(kept ? "SELECT 1" : "SELECT 1 / 0");
        });
      } catch (const Error&) {
        EXPECT_FALSE(kept);
      }
      lock_rows(tx, "a", "id", 2);
    });
  };
  EXPECT_EQ(after_savepoint(false), "");
  EXPECT_NE(after_savepoint(true), "");
}

TEST_F(Validating, CanBeOffOrWarnOnce) {
  const LockOrder order{"table a", "table b"};
  pool = Pool{conninfo, {.lock_order = order}};
  EXPECT_EQ(objection(rows_of({"b", "a"})), "");
  EXPECT_THROW((Pool{conninfo, {.validation = Validation::warn}}), UsageError);

  const auto recorder = std::make_shared<Recorder>();
  pool =
      Pool{conninfo, {.observer = recorder, .lock_order = order, .validation = Validation::warn}};
  EXPECT_EQ(objection(rows_of({"b", "a"})), "");
  EXPECT_EQ(objection(rows_of({"b", "a"})), "");
  EXPECT_EQ(std::ranges::count(recorder->take(), "violation"), 1);
}

}  // namespace
}  // namespace unknot::test
