// What the first release stored still opens. Its C++ examples are in tests/package.
#include "record/fixture.hpp"

namespace unknot::test {
namespace {

const std::string released = UNKNOT_TEST_DATA "/released/";

class ReleasedDatabase : public Database {
 protected:
  void SetUp() override {
    restore();
    ASSERT_EQ(migrate(pool).from_version, 3);
  }

  void restore() {
    const Finished restored = Running{
        {.command = {shared_server().binaries() / "psql", "-qX", "-v", "ON_ERROR_STOP=1", "-f",
                     released + "schema-3.sql",
                     conninfo}}}.finish();
    ASSERT_EQ(restored.status, 0) << restored.errors;
  }
};

class ReleasedGrants : public ReleasedDatabase {
 protected:
  void SetUp() override {
    restore();
    admin.exec_script("CREATE ROLE " + role + "; GRANT USAGE ON SCHEMA unknot TO " + role);
  }

  Connection upgraded_as_superuser() {
    migrate(pool);
    Connection session = pool.acquire();
    session.exec("SET ROLE " + role);
    return session;
  }

  void expect_use_of_queue() {
    Connection session = upgraded_as_superuser();
    session.exec("SELECT unknot.set_limit('q', per_second => 100)");
    session.exec("SELECT unknot.set_schedule('q', 'daily', '@daily'), unknot.enqueue('q')");
    EXPECT_TRUE(
        session.exec("SELECT unknot.complete(id, claim) FROM unknot.claim('q')").value<bool>());
  }

  std::string role = database.name();
};

TEST_F(ReleasedGrants, CoverTheQueuesNewTables) {
  admin.exec("GRANT SELECT, INSERT, UPDATE, DELETE ON unknot.jobs, unknot.job_turns TO " + role);
  expect_use_of_queue();
}

TEST_F(ReleasedGrants, CoverThemForAnOwnerThatWasGrantedNothing) {
  admin.exec("ALTER TABLE unknot.jobs OWNER TO " + role);
  admin.exec("ALTER TABLE unknot.job_turns OWNER TO " + role);
  expect_use_of_queue();
}

TEST_F(ReleasedGrants, DoNotLetAnotherRolePauseAQueue) {
  Connection session = upgraded_as_superuser();
  const auto error = thrown_by<Error>([&] { session.exec("SELECT unknot.set_paused('q', true)"); });
  EXPECT_EQ(error.sqlstate(), "42501");
}

TEST_F(ReleasedDatabase, KeepsItsIdsKeysAndNumbers) {
  TransferBatcher batcher{pool};
  EXPECT_EQ(batcher.transfer({1, 2, Decimal{"19.99"}, "inv-7"}).outcome,
            TransferOutcome::already_applied);
  EXPECT_EQ(batcher.transfer({2, 3, 1, "повернення-1"}).outcome, TransferOutcome::key_reused);
  EXPECT_EQ(batcher.transfer({1, 3, 80, "new"}).outcome, TransferOutcome::applied);
  EXPECT_EQ(balance(1), Decimal{"0.01"});

  EXPECT_THROW(transact_once(pool, {"order-1", "another"}, [](Transaction&) { return 0; }),
               KeyReused);
  EXPECT_EQ(transact(pool, [](Transaction& tx) { return next_number(tx, "invoice"); }), 3);
  EXPECT_EQ(SessionLock(pool, "leader", {.fencing = true}).fencing_token(), 2);
}

TEST_F(ReleasedDatabase, HasItsJobsShownAndRun) {
  EXPECT_TRUE(
      contains(run_unknot({"queue", "show", "2", "-d", conninfo}).output, "exit status 65"));
  EXPECT_FALSE(enqueue(pool, {.queue = "mail", .dedup_key = "three"}));
  // The lease's end is by the clock of the machine that made the dump.
  admin.exec("UPDATE unknot.jobs SET lease_ends_at = now() WHERE state = 'running'");
  admin.exec("UPDATE unknot.jobs SET run_at = least(run_at, now()) WHERE state <> 'scheduled'");

  std::vector<std::string> payloads;
  for (const char* queue : {"mail", "crashed"}) {
    work(pool, {.queue = queue, .poll_interval = 20ms, .until_empty = true},
         [&](Job& job) { payloads.push_back(job.payload()); });
  }
  EXPECT_EQ(payloads, (Words{R"({"n": 3, "name": "Зоя"})", R"({"n": 4})",
                             R"({"n": 5, "nul": "a\u0000"})", R"({"n": 8})"}));
  EXPECT_EQ(count("unknot.jobs WHERE id = 6 AND state = 'scheduled'"), 1);
}

using ReleasedFiles = Record;

TEST_F(ReleasedFiles, TheBaselineAcceptsItsFindings) {
  const Finished finished =
      record({"--baseline", released + "shop.baseline"},
             {shared_server().binaries() / "psql", "-qX", "-f", released + "shop.sql"});
  EXPECT_EQ(finished.status, 0) << finished.errors << report;
  EXPECT_EQ(findings(), (Words{"confirmed", "confirmed"}));
}

TEST_F(ReleasedFiles, TheOrderFileKeepsItsOrder) {
  create_accounts();
  Pool ordered{conninfo,
               {.lock_order = LockOrder::from_file(released + "shop.order"),
                .validation = Validation::throw_error}};
  const auto stray = [](Transaction& tx) {
    lock_rows(tx, "accounts", "id", 1);
    lock_advisory(tx, "tenant:7");
  };
  EXPECT_THROW(transact(ordered, stray), LockOrderViolation);
}

TEST_F(ReleasedFiles, TheDeadlockExampleKeepsItsVerdicts) {
  for (const auto& [version, status] : {std::pair{"broken", 1}, {"fixed", 0}}) {
    const std::string folder = released + "examples/deadlock/" + version;
    const Finished finished =
        run_unknot({"check", "-d", conninfo, "--schema", released + "examples/accounts.sql",
                    folder + "/pay.sql", folder + "/refund.sql"});
    EXPECT_EQ(finished.status, status) << finished.errors;
  }
}

}  // namespace
}  // namespace unknot::test
