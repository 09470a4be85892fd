#include <iostream>

#include <unknot/unknot.hpp>

int main() {
  unknot::Pool pool{""};  // or a URI; this one follows the PG* variables
  unknot::migrate(pool);

  const auto result = unknot::transact(pool, [](unknot::Transaction& tx) {  // retried on deadlock
    return unknot::transfer(
        tx, {.table = "accounts"},
        {.from = 1, .to = 2, .amount = unknot::Decimal{"19.99"}, .id = "inv-7"});
  });
  std::cout << result.outcome << '\n';  // applied; already_applied if run again
}
