#include <algorithm>
#include <atomic>
#include <map>

#include <rapidcheck.h>

#include "support/proxy.hpp"
#include "support/recorder.hpp"
#include "transfers/fixture.hpp"

namespace unknot::test {
namespace {

using Answers = std::vector<std::future<TransferResult>>;

class Batching : public Transfers {
 protected:
  /// Holds the batcher at the door of its pool, so that all the requests land in one group.
  static Answers submit_together(Pool& single, TransferBatcher& batcher,
                                 const std::vector<Transfer>& requests, Recorder& recorder) {
    const Connection only_connection = single.acquire();
    recorder.take();
    std::ignore = batcher.submit({.from = 5, .to = 6, .amount = Decimal{"0.01"}});
    wait_until("the batcher wants a connection", [&] { return !recorder.take().empty(); });
    Answers answers;
    for (const Transfer& request : requests) {
      answers.push_back(batcher.submit(request));
    }
    return answers;
  }

  Answers together(const std::vector<Transfer>& requests) {
    return submit_together(single, batcher, requests, *recorder);
  }

  Proxy proxy{shared_server()};
  std::shared_ptr<Recorder> recorder = std::make_shared<Recorder>();
  Pool single{proxy.conninfo(conninfo), {.size = 1, .observer = recorder}};
  TransferBatcher batcher{single};
};

TEST_F(Batching, WaitingTransfersShareOneCommit) {
  for (auto& answer : together(std::vector<Transfer>(50, {1, 2, 1}))) {
    EXPECT_EQ(answer.get().outcome, applied);
  }
  EXPECT_EQ(count("(SELECT DISTINCT xmin::text FROM unknot.transfers WHERE from_account = '1') x"),
            1);
  EXPECT_EQ(balance(2), 150);
}

TEST_F(Batching, ASoundGroupTakesOneRoundTrip) {
  warm_up(batcher);
  proxy.take_requests();
  recorder->take();
  EXPECT_TRUE(batcher.transfer({1, 2, 1}).ok());
  EXPECT_EQ(proxy.take_requests().size(), 1);
  EXPECT_EQ(recorder->take(),
            (Lines{"transfer batch attempt 1", "transfer batch asks FOR NO KEY UPDATE accounts 1 2",
                   "transfer batch gains FOR NO KEY UPDATE accounts 1 2"}));
}

TEST_F(Batching, ADebitIsNotCoveredByALaterCredit) {
  warm_up(batcher);
  Answers answers = together({{1, 2, 150}, {3, 1, 100}});
  EXPECT_EQ(answers[0].get().outcome, insufficient_funds);
  EXPECT_EQ(answers[1].get().outcome, applied);
}

TEST_F(Batching, AGroupIsJudgedAsIfOneByOne) {
  int run = 0;
  EXPECT_TRUE(rc::check([&] {
    admin.exec("UPDATE accounts SET balance = 100");
    warm_up(batcher);
    std::map<int, int> balances{{1, 100}, {2, 100}, {3, 100}};
    std::map<std::string, std::tuple<int, int, int>> journal;
    const auto naive = [&](int from, int to, int amount, const std::string& id) {
      if (journal.contains(id)) {
        return journal[id] == std::tuple{from, to, amount} ? already_applied : key_reused;
      }
      if (balances[from] < amount) {
        return insufficient_funds;
      }
      balances[from] -= amount;
      balances[to] += amount;
      journal[id] = {from, to, amount};
      return applied;
    };

    std::vector<Transfer> requests;
    std::vector<TransferOutcome> expected;
    const std::string prefix = std::to_string(++run) + '-';
    const auto pick = [](int below) { return *rc::gen::resize(100, rc::gen::inRange(0, below)); };
    for (int left = 1 + pick(6); left > 0; --left) {
      const int from = 1 + pick(3);
      const int to = 1 + ((from + pick(2)) % 3);
      const int amount = 50 * (1 + pick(2));
      const std::string id = prefix + std::to_string(pick(12));
      requests.push_back({from, to, amount, id});
      expected.push_back(naive(from, to, amount, id));
    }
    Answers answers = together(requests);
    for (std::size_t index = 0; index < answers.size(); ++index) {
      RC_ASSERT(answers[index].get().outcome == expected[index]);
    }
    for (const auto& [account, amount] : balances) {
      RC_ASSERT(balance(account) == amount);
    }
  }));
}

TEST_F(Batching, AFailingTransferDoesNotHarmItsGroup) {
  admin.exec("ALTER TABLE accounts ADD CONSTRAINT capped CHECK (id <> 3 OR balance <= 100)");
  warm_up(batcher);
  Answers answers = together({{1, 2, 1}, {1, 3, 1}, {1, 2, 1, "\xff"}, {1, 2, 1}});
  EXPECT_EQ(answers[0].get().outcome, applied);
  EXPECT_EQ(thrown_by<Error>([&] { return answers[1].get(); }).constraint(), "capped");
  EXPECT_EQ(thrown_by<Error>([&] { return answers[2].get(); }).sqlstate(), "22021");
  EXPECT_EQ(answers[3].get().outcome, applied);
  EXPECT_EQ(balance(1), 98);
}

TEST_F(Batching, AnAccountHeldElsewhereHoldsUpOnlyItsOwnTransfers) {
  Connection holder = holding("SELECT FROM accounts WHERE id = 2 FOR UPDATE");
  Answers answers = together({{1, 2, 10}, {1, 3, 10}});
  EXPECT_EQ(answers[1].get().outcome, applied);
  EXPECT_EQ(batcher.transfer({1, 4, 10}).outcome, applied);
  EXPECT_FALSE(is_ready(answers[0]));
  holder.exec("COMMIT");
  EXPECT_EQ(answers[0].get().outcome, applied);
  EXPECT_EQ(balance(1), 70);
}

TEST_F(Batching, ATriggerThatKeepsAskingForARetryHoldsUpOnlyItsOwnTransfer) {
  admin.exec_script(R"(
    CREATE TABLE refusal (code text);
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE state text := (SELECT code FROM refusal);
    BEGIN
      IF state IS NOT NULL THEN RAISE 'not now' USING ERRCODE = state; END IF;
      RETURN new;
    END $$;
    CREATE TRIGGER refuse BEFORE UPDATE ON accounts FOR EACH ROW WHEN (new.id = 4)
      EXECUTE FUNCTION refuse())");
  for (const char* code : {"55P03", "40001", "40P01"}) {
    admin.exec("INSERT INTO refusal VALUES ($1)", code);
    Answers answers = together({{3, 4, 1}, {1, 2, 1}});
    EXPECT_EQ(answers[1].get().outcome, applied);
    admin.exec("DELETE FROM refusal");
    EXPECT_EQ(answers[0].get().outcome, applied);
  }
}

TEST_F(Batching, ATransferGetsItsTurnOnAnAccountThatIsNeverFree) {
  std::atomic<bool> done = false;
  std::vector<std::future<void>> hogs;
  hogs.reserve(4);
  for (int hog = 0; hog < 4; ++hog) {
    hogs.push_back(in_background([&] {
      for (Connection connection{conninfo}; !done;) {
        connection.exec_script(
            "SELECT FROM accounts WHERE id = 2 FOR UPDATE; SELECT pg_sleep(0.25)");
      }
    }));
  }
  wait_for_waiters(3);
  EXPECT_NO_THROW(EXPECT_TRUE(batcher.transfer({1, 2, 1}).ok()));
  done = true;
}

TEST_F(Batching, TransfersOutwaitATableLock) {
  Connection holder = holding("LOCK accounts");
  auto answer = batcher.submit({1, 2, 10});
  wait_until("the batcher has been turned away twice", [&, attempts = 0]() mutable {
    attempts += static_cast<int>(std::ranges::count(recorder->take(), "transfer batch attempt 1"));
    return attempts >= 3;
  });
  holder.exec("COMMIT");
  EXPECT_EQ(answer.get().outcome, applied);
}

TEST_F(Batching, TheDeadlineNamesTheBusyAccount) {
  TransferBatcher hurried{pool, {}, {.deadline = 1s}};
  const Connection holder = holding("SELECT FROM accounts WHERE id = 2 FOR UPDATE");
  const auto error = thrown_by<DeadlineExceeded>([&] { return hurried.transfer({1, 2, 10}); });
  EXPECT_TRUE(contains(error.what(), "holds account 2"));
  EXPECT_EQ(balance(1), 100);
}

TEST_F(Batching, ALostCommitIsSettledByTheJournal) {
  for (const bool warm : {false, true}) {
    for (const Fault fault : {Fault::cut_before, Fault::cut_after, Fault::strand}) {
      if (warm) {
        warm_up(batcher);
      }
      proxy.inject(fault, "INSERT INTO unknot.transfers");
      EXPECT_EQ(batcher.transfer({1, 2, 10}).outcome, applied);
      EXPECT_TRUE(proxy.has_struck());
    }
  }
  EXPECT_EQ(balance(1), 40);
  EXPECT_EQ(accounts_at_odds_with_journal(), 0);
}

TEST_F(Batching, ALostCommitStaysUnknownWhileTheServerIsOutOfReach) {
  TransferBatcher hurried{single, {}, {.deadline = 1s}};
  proxy.inject(Fault::cut_and_stay_down, "INSERT INTO unknot.transfers");
  EXPECT_THROW(std::ignore = hurried.transfer({1, 2, 10, "k"}), OutcomeUnknown);
  EXPECT_EQ((TransferBatcher{pool}.transfer({1, 2, 10, "k"}).outcome), already_applied);
}

TEST_F(Batching, AFullQueuePushesBack) {
  TransferBatcher small{single, {}, {.max_pending = 3}};
  std::optional<Connection> only_connection = single.acquire();
  for (int sent = 0; sent < 3; ++sent) {
    std::ignore = small.submit({1, 2, 1});
  }
  auto fourth = in_background([&] { return small.submit({1, 2, 1}); });
  EXPECT_EQ(fourth.wait_for(100ms), std::future_status::timeout);
  only_connection.reset();
  EXPECT_EQ(fourth.get().get().outcome, applied);
}

TEST_F(Batching, DestructionFinishesWhatWasSubmitted) {
  {
    TransferBatcher brief{pool, {}, {.max_batch = 7}};
    for (int sent = 0; sent < 100; ++sent) {
      std::ignore = brief.submit({1, 2, 1});
    }
  }
  EXPECT_EQ(balance(2), 200);
}

TEST_F(Batching, IsRefusedInsideATransactionOnItsPool) {
  EXPECT_THROW(transact(single, [&](Transaction&) { std::ignore = batcher.submit({1, 2, 1}); }),
               UsageError);
}

}  // namespace
}  // namespace unknot::test
