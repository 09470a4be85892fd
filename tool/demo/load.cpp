#include "demo/load.hpp"

#include <atomic>
#include <functional>
#include <future>
#include <random>
#include <vector>

#include <unknot/observer.hpp>
#include <unknot/transact.hpp>
#include <unknot/transfer_batcher.hpp>

#include "demo/bank.hpp"

namespace unknot::tool {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

struct DeadlockCounter : Observer {
  std::atomic<std::uint64_t> count = 0;

  void on_retry(const RetryEvent& event) noexcept override {
    count += event.cause.sqlstate() == "40P01" ? 1U : 0U;
  }
};

/// Moves 1.00, and returns whether it did.
using Pay = std::function<bool(int from, int to, milliseconds time_left)>;

std::uint64_t keep_paying(unsigned seed, Clock::time_point end, const Pay& pay) {
  std::mt19937 random{seed};
  std::uniform_int_distribution<int> any_account{0, demo_accounts - 1};
  std::uniform_int_distribution<int> any_distance{1, demo_accounts - 1};
  std::uint64_t paid = 0;
  for (auto now = Clock::now(); now < end; now = Clock::now()) {
    const int from = any_account(random);
    const int to = (from + any_distance(random)) % demo_accounts;
    paid += pay(from + 1, to + 1, std::chrono::ceil<milliseconds>(end - now)) ? 1U : 0U;
  }
  return paid;
}

class Load {
 public:
  explicit Load(const std::string& conninfo)
      : pool_(conninfo, {.size = demo_callers, .observer = deadlocks_}) {}

  Pool& pool() { return pool_; }

  LoadReport run(const Pay& pay) {
    LoadReport report{.total_before = total()};
    const auto start = Clock::now();
    std::vector<std::future<std::uint64_t>> callers;
    callers.reserve(demo_callers);
    for (unsigned seed = 0; seed < demo_callers; ++seed) {
      callers.push_back(
          std::async(std::launch::async, keep_paying, seed, start + demo_duration, pay));
    }
    for (auto& caller : callers) {
      report.transfers += caller.get();
    }
    report.elapsed = Clock::now() - start;
    report.deadlocks = deadlocks_->count;
    report.total_after = total();
    return report;
  }

 private:
  Decimal total() {
    return pool_.acquire().exec("SELECT sum(balance) FROM accounts").value<Decimal>();
  }

  std::shared_ptr<DeadlockCounter> deadlocks_ = std::make_shared<DeadlockCounter>();
  Pool pool_;
};

}  // namespace

LoadReport run_unordered_load(const std::string& conninfo) {
  Load load{conninfo};
  return load.run([&](int from, int to, milliseconds time_left) {
    const TransactOptions options{
        .deadline = time_left, .max_attempts = 1000, .retry_busy_locks = true};
    try {
      transact(load.pool(), options, [&](Transaction& tx) {
        tx.exec("UPDATE accounts SET balance = balance - 1 WHERE id = $1", from);
        tx.exec("UPDATE accounts SET balance = balance + 1 WHERE id = $1", to);
      });
      return true;
    } catch (const DeadlineExceeded&) {
      return false;
    } catch (const OutcomeUnknown&) {
      return false;
    }
  });
}

LoadReport run_unknot_load(const std::string& conninfo) {
  Load load{conninfo};
  TransferBatcher batcher{load.pool()};
  return load.run([&](int from, int to, milliseconds /*time_left*/) {
    return batcher.transfer({.from = from, .to = to, .amount = 1}).ok();
  });
}

}  // namespace unknot::tool
