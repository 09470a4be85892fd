// unknot's contenders, with default options.
#include <algorithm>
#include <deque>
#include <memory>
#include <stdexcept>

#include <unknot/transact.hpp>
#include <unknot/transfer_batcher.hpp>

#include "transfers/workload.hpp"

namespace unknot::bench {
namespace {

constexpr std::size_t in_flight = 256;

struct Service {
  explicit Service(const std::string& conninfo) : pool(conninfo) {}
  Pool pool;
  TransferBatcher batcher{pool};
};

Transfer to_transfer(Payment payment) {
  return {.from = payment.from,
          .to = payment.to,
          .amount = Decimal{payment.amount},
          .id = std::move(payment.id)};
}

void require_applied(const TransferResult& result) {
  if (result.outcome != TransferOutcome::applied) {
    throw std::runtime_error{"unknot refused a transfer: " + result.reason};
  }
}

}  // namespace

std::vector<Step> unknot_blocking(const Workload& workload) {
  auto service = std::make_shared<Service>(workload.conninfo);
  return {callers, blocking([=](Random& random) {
            require_applied(service->batcher.transfer(to_transfer(workload.next(random))));
          })};
}

std::vector<Step> unknot_sales(const Workload& workload) {
  auto service = std::make_shared<Service>(workload.conninfo);
  return {callers, blocking([=](Random& random) {
            auto [buyer, seller, price, id] = workload.next_sale(random);
            require_applied(service->batcher.transfer_legs({{{buyer, seller, Decimal{price}},
                                                             {seller, fee_account, Decimal{fee}},
                                                             {seller, tax_account, Decimal{tax}}},
                                                            std::move(id)}));
          })};
}

std::vector<Step> unknot_async(const Workload& workload) {
  struct Sent {
    Clock::time_point at;
    std::future<TransferResult> answer;
  };
  auto service = std::make_shared<Service>(workload.conninfo);
  auto window = std::make_shared<std::deque<Sent>>();
  return {[=](Random& random) {
    while (window->size() < in_flight) {
      window->push_back({.at = Clock::now(),
                         .answer = service->batcher.submit(to_transfer(workload.next(random)))});
    }
    Sent oldest = std::move(window->front());
    window->pop_front();
    require_applied(oldest.answer.get());
    return oldest.at;
  }};
}

std::vector<Step> unknot_transaction(const Workload& workload) {
  auto pool = std::make_shared<Pool>(workload.conninfo, PoolOptions{.size = callers});
  std::vector<Connection> opened;
  opened.reserve(callers);
  for (std::size_t caller = 0; caller < callers; ++caller) {
    opened.push_back(pool->acquire());
  }
  return {callers, blocking([=](Random& random) {
            const Payment payment = workload.next(random);
            transact(*pool, [&](Transaction& tx) {
              tx.exec(adjust_sql, std::min(payment.from, payment.to),
                      Decimal{'-' + payment.amount});
              tx.exec(adjust_sql, std::max(payment.from, payment.to), Decimal{payment.amount});
            });
          })};
}

}  // namespace unknot::bench
