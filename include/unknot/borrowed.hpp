// Locks, counters, transfers and jobs inside a transaction that you opened yourself. unknot never
// commits it, rolls it back, retries it or closes its connection. Make one of these for each
// transaction.
#pragma once

#include <cstdint>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include <unknot/lock_order.hpp>
#include <unknot/transaction.hpp>

struct pg_conn;

namespace unknot {

class Observer;

struct BorrowOptions {
  /// What the observer calls this operation.
  std::string name{};
  std::shared_ptr<Observer> observer{};
  /// Pass copies of one LockOrder, so that the validator can compare transactions.
  LockOrder lock_order{};
  Validation validation = Validation::off;
};

namespace detail {

/// A transaction of another client library.
class ForeignTransaction {
 public:
  struct Reply {
    std::vector<std::string> columns{};
    std::vector<std::vector<Text>> rows{};
    std::uint64_t affected_rows = 0;
  };

  virtual ~ForeignTransaction() = default;
  virtual bool is_open() = 0;
  virtual Reply run(const Statement& statement) = 0;
};

}  // namespace detail

class BorrowedTransaction {
 public:
  /// Throws UsageError, now and at each later use, unless a transaction is open on `connection`.
  explicit BorrowedTransaction(pg_conn* connection, BorrowOptions options = {},
                               std::source_location where = std::source_location::current());
  BorrowedTransaction(std::unique_ptr<detail::ForeignTransaction> foreign, BorrowOptions options,
                      std::source_location where);
  BorrowedTransaction(const BorrowedTransaction&) = delete;
  BorrowedTransaction& operator=(const BorrowedTransaction&) = delete;
  ~BorrowedTransaction();

  /// Everything works on it but after_commit().
  operator Transaction&();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace unknot
