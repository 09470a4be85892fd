// The fast way to transfer: whatever is waiting goes into one transaction with one commit. Share
// one batcher between all threads. Any number of batchers may work on the same accounts.
#pragma once

#include <chrono>
#include <cstddef>
#include <future>
#include <memory>
#include <source_location>

#include <unknot/pool.hpp>
#include <unknot/transfer.hpp>

namespace unknot {

struct BatcherOptions {
  /// The most transfers in one transaction, up to 100,000.
  std::size_t max_batch = 1000;
  /// The most transfers accepted and not yet answered. Beyond it, submit() waits.
  std::size_t max_pending = 10'000;
  /// How long a transfer may take from submission, through busy accounts and outages.
  std::chrono::milliseconds deadline = std::chrono::seconds{30};
};

class TransferBatcher {
 public:
  /// `pool` must outlive the batcher.
  explicit TransferBatcher(Pool& pool, Accounts accounts = {}, BatcherOptions options = {},
                           std::source_location where = std::source_location::current());
  TransferBatcher(const TransferBatcher&) = delete;
  TransferBatcher& operator=(const TransferBatcher&) = delete;
  /// Finishes every transfer that was submitted.
  ~TransferBatcher();

  /// Returns once the transfer is committed or refused. An exception means that no money moved,
  /// unless it is OutcomeUnknown: then send the same id again.
  TransferResult transfer(Transfer request,
                          std::source_location where = std::source_location::current());

  /// The same without waiting. Transfers in flight together may be applied in any order.
  [[nodiscard]] std::future<TransferResult> submit(
      Transfer request, std::source_location where = std::source_location::current());

  /// The same two, for several legs.
  MultiLegResult transfer_legs(MultiLegTransfer request,
                               std::source_location where = std::source_location::current());
  [[nodiscard]] std::future<MultiLegResult> submit_legs(
      MultiLegTransfer request, std::source_location where = std::source_location::current());

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace unknot
