// The examples in docs/transactions.md.
#include <iostream>

#include <unknot/unknot.hpp>

using namespace std::chrono_literals;

namespace {

void pay_by_hand(unknot::Pool& pool, int payer, int payee, const unknot::Decimal& price) {
  const auto left = unknot::transact(pool, {.deadline = 2s}, [&](unknot::Transaction& tx) {
    if (!unknot::lock_rows(tx, "accounts", "id", {payee, payer}).all_locked()) {
      throw std::runtime_error{"no such account"};  // rolls back
    }
    tx.exec("UPDATE accounts SET balance = balance + $1 WHERE id = $2", price, payee);
    tx.after_commit([] { std::cout << "receipt sent\n"; });
    return tx
        .exec("UPDATE accounts SET balance = balance - $1 WHERE id = $2 RETURNING balance", price,
              payer)
        .value<unknot::Decimal>();
  });
  std::cout << left << " left\n";
}

void carry_on_after_an_error(unknot::Transaction& tx) {
  try {
    tx.savepoint([](unknot::Transaction& inner) {
      inner.exec("UPDATE accounts SET balance = balance - 500 WHERE id = 3");
    });
  } catch (const unknot::Error& error) {
    std::cout << "undone: " << error.constraint() << '\n';
  }
}

void open_account_once(unknot::Pool& pool) {
  const int id = unknot::transact_once(
      pool, {.key = "signup-81", .request = "opening balance 0"}, [](unknot::Transaction& tx) {
        return tx.exec("INSERT INTO accounts VALUES (81, 0) RETURNING id").value<int>();
      });
  std::cout << "account " << id << '\n';
}

void read_in_one_round_trip(unknot::Transaction& tx) {
  unknot::Batch batch;
  batch.add("SELECT count(*) FROM accounts WHERE id > $1", 50);
  batch.add("SELECT id, balance FROM accounts WHERE id = ANY($1)", std::vector{3, 99});
  const auto results = tx.exec(batch);
  for (const unknot::Row row : results[1]) {
    const auto [id, balance] = row.as<int, unknot::Decimal>();
    std::cout << id << " holds " << balance << '\n';
  }
}

}  // namespace

int main() {
  unknot::Pool pool{""};
  unknot::migrate(pool);
  pay_by_hand(pool, 3, 1, unknot::Decimal{"2.50"});
  unknot::transact(pool, carry_on_after_an_error);
  open_account_once(pool);
  open_account_once(pool);
  unknot::transact(pool, read_in_one_round_trip);
}
