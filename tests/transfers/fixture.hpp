#pragma once

#include "support/database.hpp"

namespace unknot::test {

using enum TransferOutcome;

class Transfers : public Database {
 protected:
  Transfers() {
    create_accounts(6);
    migrate(pool);
  }

  /// After a few groups with no refusal, a batcher sends its writes without reading first. This
  /// gets it there, on accounts 5 and 6, and leaves their balances as they were.
  static void warm_up(TransferBatcher& batcher) {
    for (int round = 0; round < 2; ++round) {
      ASSERT_TRUE(batcher.transfer({.from = 5, .to = 6, .amount = 1}).ok());
      ASSERT_TRUE(batcher.transfer({.from = 6, .to = 5, .amount = 1}).ok());
    }
  }

  /// How many accounts differ from their opening 100.00 plus what the journal says.
  int accounts_at_odds_with_journal() {
    return count(R"(accounts LEFT JOIN (
        SELECT account::int AS id, sum(delta) AS moved FROM unknot.transfers,
          LATERAL (VALUES (from_account, -amount), (to_account, amount)) AS leg(account, delta)
        GROUP BY 1) AS journal USING (id)
      WHERE balance <> 100 + coalesce(moved, 0))");
  }
};

}  // namespace unknot::test
