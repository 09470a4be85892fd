#include <list>
#include <sstream>

#include "support/program.hpp"
#include "transfers/fixture.hpp"

namespace unknot::test {
namespace {

TEST_F(Transfers, TwoProcessesOfSixteenThreadsConserveMoneyWithoutDeadlock) {
  constexpr int accounts = 200;
  const int total = is_thorough() && !sanitized ? 100'000 : 12'800;
  admin.exec("INSERT INTO accounts SELECT generate_series(7, $1), 100", accounts);
  // Without the constraint, only unknot stands between a balance and zero.
  admin.exec("ALTER TABLE accounts DROP CONSTRAINT accounts_balance_check");
  pool = Pool{conninfo};

  std::list<Running> processes;
  for (const char* seed : {"1", "2"}) {
    processes.emplace_back(
        tool::ProcessOptions{.command = {TRANSFER_LOAD, conninfo, seed, std::to_string(accounts),
                                         std::to_string(total / 32)}});
  }
  int applied_count = 0;
  int refused_count = 0;
  for (Running& process : processes) {
    const Finished finished = process.finish();
    ASSERT_EQ(finished.status, 0) << finished.errors;
    int its_applied = 0;
    int its_refused = 0;
    std::istringstream{finished.output} >> its_applied >> its_refused;
    applied_count += its_applied;
    refused_count += its_refused;
  }

  EXPECT_EQ(applied_count + refused_count, total);
  EXPECT_GT(refused_count, 0);
  EXPECT_EQ(count("unknot.transfers"), applied_count);
  EXPECT_EQ(admin.exec("SELECT sum(balance) FROM accounts").value<Decimal>(), 100 * accounts);
  EXPECT_EQ(accounts_at_odds_with_journal(), 0);
  EXPECT_EQ(count(R"((SELECT 100 + sum(delta) OVER (PARTITION BY account ORDER BY position) AS held
                      FROM unknot.transfers, LATERAL (VALUES (from_account, -amount),
                                                             (to_account, amount)) leg(account, delta)
                     ) AS history WHERE held < 0)"),
            0);
  EXPECT_EQ(deadlocks_after_disconnect(), 0);
  std::cout << applied_count << " applied, " << refused_count << " refused\n";
}

TEST_F(Transfers, PgbenchAndABatcherShareFiveAccountsAndTheirIds) {
  const TemporaryDirectory folder;
  const std::string script = folder.write("pay.sql", R"(
    \set n random(1, 1500)
    \set payer 1 + :n % 5
    \set payee 1 + (:n / 5) % 5
    SELECT outcome FROM unknot.transfer(account_table => 'accounts', id => 'k' || :n,
      from_account => :payer::text, to_account => :payee::text, amount => 1 + :n % 40))");
  {
    Running pgbench{{.command = {shared_server().binaries() / "pgbench", "-n", "-c", "8", "-t",
                                 "100", "--random-seed=1", "-f", script, conninfo}}};
    auto finished = in_background([&] { return pgbench.finish(); });
    TransferBatcher batcher{pool};
    for (int n = 1; !is_ready(finished); n = 1 + (n % 1500)) {
      const Transfer request{1 + (n % 5), 1 + (n / 5 % 5), 1 + (n % 40), "k" + std::to_string(n)};
      EXPECT_NE(batcher.transfer(request).outcome, key_reused);
    }
    EXPECT_TRUE(contains(finished.get().output, "processed: 800/800"));
  }
  EXPECT_GT(count("unknot.transfers WHERE writer = 0"), 0);
  EXPECT_GT(count("unknot.transfers WHERE writer <> 0"), 0);
  EXPECT_EQ(accounts_at_odds_with_journal(), 0);
  EXPECT_EQ(run_unknot({"audit", "-d", conninfo, "--opening-balance", "100"}).status, 0);
  pool = Pool{conninfo};
  EXPECT_EQ(deadlocks_after_disconnect(), 0);
}

}  // namespace
}  // namespace unknot::test
