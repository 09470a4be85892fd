// The examples in docs/locks.md and docs/lock-order.md.
#include <iostream>

#include <unknot/unknot.hpp>

using namespace std::chrono_literals;

namespace {

void lock_rows(unknot::Transaction& tx) {
  const auto rows =
      unknot::lock_rows(tx, "accounts", "id", {3, 1, 99}, {.wait = unknot::Wait::at_most(500ms)});
  for (const unknot::Key& key : rows.missing) {
    std::cout << "no account " << key << '\n';
  }
}

void lock_a_table(unknot::Transaction& tx) {
  unknot::lock_tables(tx, {"accounts"}, unknot::TableLock::share);  // no writers from here on
}

void lock_a_name(unknot::Transaction& tx) {
  unknot::lock_advisory(tx, "signup:ada@example.org");  // the row does not exist yet
  if (unknot::try_lock_advisory(tx, "cache refresh")) {
    std::cout << "refreshing\n";
  }
}

void hold_a_session_lock(unknot::Pool& pool) {
  const unknot::SessionLock lock{pool, "nightly-report", {.fencing = true}};
  for (int page = 1; page <= 2 && !lock.lost().stop_requested(); ++page) {
    std::cout << "page " << page << " under token " << lock.fencing_token() << '\n';
  }
}

void number_invoices(unknot::Transaction& tx) {
  std::cout << "invoice " << unknot::next_number(tx, "invoice") << '\n';
  const auto [first, last] = unknot::next_numbers(tx, "invoice", 50);
  std::cout << "invoices " << first << " to " << last << '\n';
}

void keep_one_order() {
  const unknot::LockOrder order{"advisory tenant:*", "table accounts", "counter invoice"};
  unknot::Pool pool{"", {.lock_order = order, .validation = unknot::Validation::throw_error}};

  unknot::transact(pool, [](unknot::Transaction& tx) {
    unknot::lock_all(tx, unknot::LockSet{}.rows("accounts", "id", {2, 1}).advisory("tenant:7"));
  });

  try {
    unknot::transact(pool, [](unknot::Transaction& tx) {
      unknot::lock_rows(tx, "accounts", "id", {1});
      unknot::lock_advisory(tx, "tenant:7");
    });
  } catch (const unknot::LockOrderViolation& violation) {
    std::cout << violation.hint() << '\n';
  }
}

}  // namespace

int main() {
  unknot::Pool pool{""};
  unknot::migrate(pool);
  for (const auto example : {lock_rows, lock_a_table, lock_a_name, number_invoices}) {
    unknot::transact(pool, example);
  }
  hold_a_session_lock(pool);
  keep_one_order();
}
