// Pays an invoice: the transfer, its number and the receipt's job commit together or not at all.
#include <iostream>

#include <unknot/unknot.hpp>

int main() {
  unknot::Pool pool{""};
  unknot::migrate(pool);

  unknot::transact(pool, [](unknot::Transaction& tx) {
    const auto paid = unknot::transfer(tx, {}, {.from = 3, .to = 1, .amount = 5, .id = "order-9"});
    if (paid.outcome == unknot::TransferOutcome::applied) {
      const std::string number = std::to_string(unknot::next_number(tx, "payment"));
      unknot::enqueue(tx, {.queue = "receipts", .payload = R"({"invoice": )" + number + "}"});
    }
  });

  unknot::work(pool, {.queue = "receipts", .until_empty = true}, [](unknot::Job& job) {
    std::cout << "sending " << job.payload() << '\n';  // outside any lock, at least once
  });
}
