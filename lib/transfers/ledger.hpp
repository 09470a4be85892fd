// The SQL of transfers on one table of accounts: one round trip to lock and read, and one
// statement to write.
//
// Every writer locks all its accounts in one statement, in the table's lock order, before it
// touches anything else, so writers cannot deadlock with each other. The journal is read after
// that, so it shows any rival that had the same id and accounts. A rival with the same id and other
// accounts is caught by the journal's primary key.
#pragma once

#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string>

#include <unknot/wait.hpp>

#include "locks/row_finder.hpp"
#include "transfers/book.hpp"

namespace unknot::detail {

class Ledger {
 public:
  /// What the write does if a rival has journalled one of its ids in the meantime.
  enum class OnTakenId { fail, write_nothing };

  static std::shared_ptr<const Ledger> of(TransactionState& state, const Accounts& accounts,
                                          std::source_location where);
  Ledger(const TableShape& table, const Accounts& accounts, std::source_location where);

  /// Locks the orders' accounts, and reads all that is needed to judge them.
  Book open(TransactionState& state, std::span<const Order* const> orders, Wait wait,
            std::source_location where) const;

  /// The statement returns whether it wrote. `write_nothing` is for a book of one posting.
  [[nodiscard]] Statement write(const Book& book, OnTakenId on_taken_id,
                                std::source_location where) const;

  static bool is_taken_id(const Error& error);
  static UsageError unusable_balance(const Unusable& verdict, std::source_location where);

 private:
  [[nodiscard]] std::vector<Key> account_keys(std::span<const Order* const> orders) const;
  [[nodiscard]] std::string write_sql(std::string_view conflict_clause) const;
  [[nodiscard]] const Column& key_column() const { return finder_.key_columns().front(); }

  RowFinder finder_;
  Column balance_column_;
  std::optional<int> scale_;
  std::string table_sql_;
  std::string read_columns_sql_;
  std::string write_or_fail_sql_;
  std::string write_or_nothing_sql_;
};

}  // namespace unknot::detail
