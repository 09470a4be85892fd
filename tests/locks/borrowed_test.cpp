#include "locks/ways_in.hpp"

namespace unknot::test {
namespace {

class Joined : public AnyWayIn {
 protected:
  Joined() {
    create_accounts();
    migrate(pool);
  }
};

INSTANTIATE_TEST_SUITE_P(EachWayIn, Joined, all_ways_in);

TEST_P(Joined, CountersAndTransfersShareTheTransactionsFate) {
  const auto invoice = [](Transaction& tx) {
    lock_rows(tx, "accounts", "id", {3, 2, 1});
    EXPECT_EQ(transfer(tx, {}, {2, 3, 10}).outcome, TransferOutcome::applied);
    EXPECT_EQ(transfer(tx, {}, {1, 2, 500}).outcome, TransferOutcome::insufficient_funds);
    return next_number(tx, "Рахунок 'A'");
  };
  const auto regretted = [&](Transaction& tx) {
    EXPECT_EQ(invoice(tx), 1);
    throw std::domain_error{"no"};
  };
  EXPECT_THROW(in_transaction(regretted), std::domain_error);
  in_transaction([&](Transaction& tx) {
    EXPECT_EQ(invoice(tx), 1);
    EXPECT_EQ(balance(2), 100);  // not committed yet
    EXPECT_EQ(tx.exec("UPDATE accounts SET balance = balance + $1", 1).affected_rows(), 3);
    EXPECT_TRUE(tx.exec("SELECT $1::int IS NULL", std::nullopt).value<bool>());
  });
  EXPECT_EQ(balance(2), 91);
}

TEST_P(Joined, CountersGiveBlocksAndKeepApart) {
  in_transaction([](Transaction& tx) {
    const NumberBlock block = next_numbers(tx, "a", 10);
    EXPECT_EQ(block.first, 1);
    EXPECT_EQ(block.last, 10);
    EXPECT_EQ(next_number(tx, "b"), 1);
    const auto undone = [](Transaction& inner) {
      EXPECT_EQ(next_number(inner, "a"), 11);
      throw std::domain_error{"no"};
    };
    EXPECT_THROW(tx.savepoint(undone), std::domain_error);
    EXPECT_EQ(next_number(tx, "a"), 11);
    EXPECT_THROW(std::ignore = next_numbers(tx, "a", 0), UsageError);
    EXPECT_THROW(std::ignore = next_numbers(tx, "a", -1), UsageError);
  });
}

using Borrowing = Database;

TEST_F(Borrowing, ALibpqConnectionNeedsAnOpenTransactionAndIsLeftAsItWas) {
  const RawConnection raw{PQconnectdb(conninfo.c_str()), &PQfinish};
  EXPECT_THROW(BorrowedTransaction{raw.get()}, UsageError);
  EXPECT_THROW(BorrowedTransaction{nullptr}, UsageError);
  raw_exec(raw, "BEGIN; SAVEPOINT mine");
  BorrowedTransaction borrowed{raw.get()};
  EXPECT_THROW(lock_tables(borrowed, "absent", TableLock::share), UsageError);
  raw_exec(raw, "ROLLBACK TO mine");
  lock_advisory(borrowed, 1, {.wait = Wait::at_most(1s)});
  EXPECT_THROW(static_cast<Transaction&>(borrowed).after_commit([] {}), UsageError);
  EXPECT_EQ(PQtransactionStatus(raw.get()), PQTRANS_INTRANS);
  EXPECT_EQ(PQpipelineStatus(raw.get()), PQ_PIPELINE_OFF);
  EXPECT_EQ(PQisnonblocking(raw.get()), 0);
  raw_exec(raw, "COMMIT");
  EXPECT_THROW(lock_advisory(borrowed, 1), UsageError);
}

TEST_F(Borrowing, ALostLibpqConnectionIsLeftForItsOwnerToReset) {
  const RawConnection raw{PQconnectdb(conninfo.c_str()), &PQfinish};
  raw_exec(raw, "BEGIN");
  BorrowedTransaction borrowed{raw.get()};
  Transaction& tx = borrowed;
  EXPECT_THROW(tx.exec("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(30)"),
               ConnectionLost);
  PQreset(raw.get());
  raw_exec(raw, "BEGIN");
  EXPECT_EQ(PQtransactionStatus(raw.get()), PQTRANS_INTRANS);
}

TEST_F(Borrowing, LibpqxxNeedsAnOpenTransaction) {
  pqxx::connection connection{conninfo};
  {
    pqxx::nontransaction none{connection};
    EXPECT_THROW(std::ignore = borrow(none), UsageError);
  }
  pqxx::work work{connection};
  BorrowedTransaction borrowed = borrow(work);
  work.commit();
  EXPECT_THROW(lock_advisory(borrowed, 1), UsageError);
}

TEST_F(Borrowing, LibpqxxsOwnRetryLoopStillSeesADeadlock) {
  pqxx::connection connection{conninfo};
  int attempts = 0;
  pqxx::perform([&] {
    pqxx::work work{connection};
    BorrowedTransaction borrowed = borrow(work);
    if (++attempts == 1) {
      static_cast<Transaction&>(borrowed).exec("DO $$ BEGIN RAISE deadlock_detected; END $$");
    }
  });
  EXPECT_EQ(attempts, 2);
}

using JobsInAnyTransaction = AnyWayIn;
INSTANTIATE_TEST_SUITE_P(Ways, JobsInAnyTransaction, all_ways_in);

TEST_P(JobsInAnyTransaction, CommitAndRollBackWithIt) {
  migrate(pool);
  const std::vector<NewJob> jobs{{.queue = "q", .dedup_key = "k"},
                                 {.queue = "q", .dedup_key = "k"}};
  const auto add_and_fail = [](Transaction& tx) {
    enqueue(tx, {.queue = "q"});
    throw std::runtime_error{"no"};
  };
  EXPECT_THROW(in_transaction(add_and_fail), std::runtime_error);
  in_transaction([&](Transaction& tx) { EXPECT_FALSE(enqueue_all(tx, jobs).back()); });
  EXPECT_EQ(count("unknot.jobs"), 1);
}

}  // namespace
}  // namespace unknot::test
