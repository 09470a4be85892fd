// The example in docs/transfers.md and docs/journal.md: a marketplace's wallet.
#include <iostream>

#include <unknot/unknot.hpp>

namespace {

using unknot::Decimal;

constexpr const char* wallets_sql = R"(
  CREATE TABLE wallets (
    id       text PRIMARY KEY,
    currency text NOT NULL,
    balance  numeric(14,2) NOT NULL DEFAULT 0,
    lowest   numeric(14,2) DEFAULT 0
  );
  INSERT INTO wallets (id, currency, lowest) VALUES
    ('bank-eur', 'EUR', NULL), ('bank-usd', 'USD', NULL), ('fees', 'EUR', 0), ('held', 'EUR', 0),
    ('ann', 'EUR', 0), ('bob', 'EUR', 0), ('bob-usd', 'USD', 0))";

void show(const unknot::TransferResult& result) {
  std::cout << result.id << ": " << result.outcome << (result.ok() ? "" : ", ") << result.reason
            << '\n';
}

void sell(unknot::TransferBatcher& batcher, const std::string& id, const Decimal& price) {
  const Decimal fee = (price * Decimal{"0.029"}).round(2, unknot::Rounding::half_even);
  show(batcher.transfer_legs({.legs = {{"ann", "bob", price}, {"bob", "fees", fee}},
                              .id = id,
                              .metadata = R"({"item": "lamp"})"}));
}

void hold_and_settle(unknot::TransferBatcher& batcher) {
  show(batcher.transfer({.from = "ann", .to = "held", .amount = 30, .id = "authorise-7"}));

  // Capture 25 of the 30.
  show(
      batcher.transfer_legs({.legs = {{"held", "bob", 25}, {"held", "ann", 5}}, .id = "settle-7"}));

  // A release has the same id, so only one of the two can happen.
  show(batcher.transfer({.from = "held", .to = "ann", .amount = 30, .id = "settle-7"}));
}

void read_back(unknot::Pool& pool, const unknot::Accounts& wallets) {
  const auto page = unknot::transact(pool, [&](unknot::Transaction& tx) {
    return unknot::account_history(tx, wallets, "bob", {.max_rows = 50});
  });
  for (const unknot::HistoryLine& line : page) {
    std::cout << line.id << ' ' << line.change << ' ' << line.balance.value_or(0) << '\n';
  }

  std::int64_t cursor = 0;  // keep it where you keep what you make of the entries
  for (const unknot::JournalEntry& entry : unknot::follow_journal(pool, cursor)) {
    cursor = entry.position;
  }
  std::cout << "followed to " << cursor << '\n';
}

}  // namespace

int main() {
  unknot::Pool pool{""};
  unknot::migrate(pool);
  pool.acquire().exec_script(wallets_sql);

  const unknot::Accounts wallets{
      .table = "wallets", .limit_column = "lowest", .currency_column = "currency"};
  unknot::TransferBatcher batcher{pool, wallets};

  show(batcher.transfer({.from = "bank-eur", .to = "ann", .amount = 100, .id = "top-up-1"}));
  sell(batcher, "sale-1", Decimal{"19.99"});
  sell(batcher, "sale-2", 45);
  sell(batcher, "sale-3", 45);

  show(unknot::transact(pool, [&](unknot::Transaction& tx) {
    return unknot::reverse_transfer(tx, wallets, {.reverses = "sale-1", .id = "refund-1"});
  }));
  hold_and_settle(batcher);

  show(batcher.transfer({.from = "bob", .to = "bob-usd", .amount = 40, .id = "exchange-1"}));
  show(batcher.transfer_legs(
      {.legs = {{"bob", "bank-eur", 40}, {"bank-usd", "bob-usd", Decimal{"43.20"}}},
       .id = "exchange-1"}));
  show(batcher.transfer({.from = "bob-usd", .to = "bank-usd", .amount = 43, .id = "payout-1"}));
  read_back(pool, wallets);
}
