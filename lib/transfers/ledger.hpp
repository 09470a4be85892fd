// The SQL of transfers on one table of accounts.
//
// write() is one statement that locks, checks and writes, and writes nothing unless every transfer
// in it is sound. So it can be sent on the assumption that all are. When one is not, open() locks
// and reads, a Book judges each in turn, and write() takes those that passed.
//
// Either way all accounts are locked at once, in the table's lock order, before anything else is
// touched, so writers cannot deadlock. open() reads the journal after that, so it sees any rival
// with the same id and accounts. Other rivals are stopped by the journal's primary key.
#pragma once

#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string>

#include <unknot/wait.hpp>

#include "locks/row_finder.hpp"
#include "transfers/book.hpp"
#include "transfers/ledger_write.hpp"

namespace unknot::detail {

class Ledger {
 public:
  static std::shared_ptr<const Ledger> of(TransactionState& state, const Accounts& accounts,
                                          std::source_location where);
  Ledger(const TableShape& table, const Accounts& accounts, std::source_location where);

  /// Locks the orders' accounts, and reads all that is needed to judge them.
  Book open(TransactionState& state, std::span<const Order* const> orders, Wait wait,
            std::source_location where) const;

  /// The orders as postings, unless it is plain without asking the server that one is not sound.
  [[nodiscard]] std::optional<std::vector<Posting>> assume_sound(
      std::span<const Order* const> orders) const;

  [[nodiscard]] Statement write(std::span<const Posting> postings, OnTakenId on_taken_id,
                                std::source_location where) const {
    return write_.of(postings, on_taken_id, where);
  }

  /// The legs that undo a transfer. None unless it was made on this table and these columns.
  std::vector<Leg> legs_to_reverse(TransactionState& state, const std::string& id,
                                   std::source_location where) const;

  [[nodiscard]] const RowFinder& finder() const { return *finder_; }
  [[nodiscard]] std::vector<Key> account_keys(std::span<const Order* const> orders) const;

  static bool is_taken_id(const Error& error);
  /// For a write that keeps doing nothing, though it was judged sound.
  static Error write_refused(std::source_location where);
  static UsageError unusable_balance(const Unusable& verdict, std::source_location where);

 private:
  /// `sql` takes `ids` as $1, and has {} where it asks whether row `leg` is of this ledger.
  template <class Ids>
  [[nodiscard]] Statement journal_query(std::string_view sql, const Ids& ids,
                                        std::source_location where) const;

  std::shared_ptr<const RowFinder> finder_;
  AccountColumns columns_;
  std::string read_columns_sql_;
  LedgerWrite write_;
};

}  // namespace unknot::detail
