#include <atomic>

#include "transaction/fixture.hpp"

namespace unknot::test {
namespace {

class Once : public Transactions {
 protected:
  Once() { migrate(pool); }

  Decimal pay(const Idempotency& idempotency, const TransactOptions& options = {}) {
    return transact_once(pool, idempotency, options, [&](Transaction& tx) {
      ++runs;
      credit(tx, 1);
      tx.after_commit([&] { ++callbacks; });
      return tx.exec("SELECT balance FROM accounts WHERE id = 1").value<Decimal>();
    });
  }

  std::atomic<int> runs = 0;
  std::atomic<int> callbacks = 0;
};

TEST_F(Once, ARepeatReturnsTheStoredResult) {
  EXPECT_EQ(pay({"a", "request"}), 101);
  EXPECT_EQ(pay({"b", "request"}), 102);
  EXPECT_EQ(pay({"a", "request"}), 101);
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(callbacks, 2);
}

TEST_F(Once, TheSameKeyWithOtherContentsIsRefused) {
  pay({"a", "ten"});
  EXPECT_THROW(pay({"a", "eleven"}), KeyReused);
  EXPECT_EQ(balance(1), 101);
}

TEST_F(Once, StoresNothingNullAndAnyBytes) {
  const std::string odd{"\0\xff'", 3};
  for (int call = 0; call < 2; ++call) {
    transact_once(pool, {"void"}, [](Transaction& tx) { credit(tx, 2); });
    EXPECT_EQ(transact_once(pool, {"null"}, [](Transaction&) { return std::optional<int>{}; }),
              std::nullopt);
    EXPECT_EQ(transact_once(pool, {"odd"}, [&](Transaction&) { return call == 0 ? odd : ""; }),
              odd);
  }
  EXPECT_EQ(balance(2), 101);
}

TEST_F(Once, AFailedCallLeavesItsKeyFree) {
  EXPECT_THROW(transact_once(pool, {"a"}, [](Transaction& tx) { raise(tx, "22012"); }), Error);
  EXPECT_EQ(pay({"a"}), 101);
}

TEST_F(Once, RivalsWithOneKeyRunOnceAtEveryIsolationLevel) {
  for (const Isolation level : {Isolation::read_committed, Isolation::serializable}) {
    const Idempotency same{std::to_string(static_cast<int>(level))};
    std::vector<std::future<Decimal>> rivals;
    rivals.reserve(8);
    for (int rival = 0; rival < 8; ++rival) {
      rivals.push_back(in_background([&] { return pay(same, {.isolation = level}); }));
    }
    const Decimal first = pay(same, {.isolation = level});
    for (auto& rival : rivals) {
      EXPECT_EQ(rival.get(), first);
    }
  }
  EXPECT_EQ(balance(1), 102);
  EXPECT_EQ(callbacks, 2);
}

TEST_F(Once, ACommitThatArrivedIsSettledWithoutARerun) {
  proxy.inject(Fault::cut_after, "COMMIT");
  EXPECT_EQ(pay({"a"}, {.max_attempts = 1}), 101);
  EXPECT_TRUE(proxy.has_struck());
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(callbacks, 1);
}

TEST_F(Once, ACommitThatNeverArrivedIsRerun) {
  proxy.inject(Fault::cut_before, "COMMIT");
  EXPECT_EQ(pay({"a"}), 101);
  proxy.inject(Fault::strand, "COMMIT");
  EXPECT_EQ(pay({"b"}), 102);
  EXPECT_EQ(runs, 4);
  EXPECT_EQ(callbacks, 2);
}

TEST_F(Once, StaysUnknownWhileTheServerIsOutOfReach) {
  proxy.inject(Fault::cut_and_stay_down, "COMMIT");
  EXPECT_THROW(pay({"a"}, {.deadline = 1s}), OutcomeUnknown);
  pool = Pool{conninfo};
  EXPECT_EQ(pay({"a"}), 101);
  EXPECT_EQ(runs, 1);
}

TEST_F(Once, KeysArePrunedByAge) {
  pay({"new"});
  admin.exec(R"(INSERT INTO unknot.idempotency_keys (key, fingerprint, writer, created_at)
                SELECT generate_series(1, 12000), '', 0, now() - interval '2 days')");
  EXPECT_EQ(prune_idempotency_keys(pool, 24h), 12'000);
  EXPECT_EQ(pay({"new"}), 101);
}

TEST_F(Once, BadUseIsNamed) {
  EXPECT_THROW(pay({""}), UsageError);
  EXPECT_THROW(pay({std::string(max_idempotency_key_size + 1, 'k')}), UsageError);
  EXPECT_THROW(pay({"a"}, {.read_only = true}), UsageError);
  admin.exec("DROP SCHEMA unknot CASCADE");
  EXPECT_TRUE(contains(thrown_by<SchemaMismatch>([&] { pay({"a"}); }).hint(), "unknot migrate"));
}

}  // namespace
}  // namespace unknot::test
