// The example in docs/transfers.md.
#include <iostream>

#include <unknot/unknot.hpp>

int main() {
  unknot::Pool pool{""};
  unknot::migrate(pool);

  unknot::TransferBatcher batcher{pool, {.table = "accounts"}};  // one for all threads

  const auto result = batcher.transfer({.from = 1, .to = 2, .amount = 5000, .id = "order-1042"});
  if (!result.ok()) {
    std::cout << result.outcome << ": " << result.reason << '\n';
  }

  auto later = batcher.submit({.from = 2, .to = 1, .amount = unknot::Decimal{"0.75"}});
  std::cout << later.get().outcome << '\n';
}
