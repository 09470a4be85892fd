// The rules of a transfer, applied to locked balances in memory. No I/O.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "transfers/changes.hpp"
#include "transfers/order.hpp"

namespace unknot::detail {

/// Someone else holds this account, so the order cannot be judged yet.
struct Busy {
  std::string account;
};

/// This account's balance is NULL, NaN or infinite, or its limit is no number.
struct Unusable {
  std::string account;
};

using Verdict = std::variant<MultiLegResult, Busy, Unusable>;

class Book {
 public:
  struct Account {
    std::string key;  ///< as the server prints it
    std::optional<Decimal> balance;
    std::optional<Decimal> limit;  ///< the lowest balance allowed
    bool has_unusable_limit = false;
    std::optional<std::string> currency;
  };

  /// A transfer in the journal.
  struct Entry {
    std::vector<Order::Leg> legs{};
    std::string reverses{};
    std::int64_t writer = 0;
    bool same_ledger = true;  ///< the same table and columns
  };

  /// `scale` is the balance column's, if it has one.
  explicit Book(std::optional<int> scale) : scale_(scale) {}

  /// `spelling` is how an order wrote the key. Several spellings may name one account.
  void add_account(std::string_view spelling, Account account);
  void add_busy_account(std::string spelling);
  Entry& entry(const std::string& id) { return journal_[id]; }
  void add_reversal(std::string reversed_id, std::string id);

  /// Later orders see the effect of earlier ones. `order` must outlive the book.
  Verdict judge(const Order& order);

  [[nodiscard]] const std::vector<Posting>& postings() const { return postings_; }

 private:
  Account* find(const std::string& spelling);
  std::string key_of(const std::string& spelling);
  MultiLegResult judge_repeat(const Order& order, const Entry& entry);
  /// Why the leg cannot be posted now, if it cannot.
  std::optional<Verdict> judge_leg(const Order& order, std::size_t index);
  void post(const Order& order, std::size_t index);
  void take_back_last_posting();

  std::optional<int> scale_;
  std::deque<Account> accounts_;
  std::unordered_map<std::string, Account*> spellings_;
  std::unordered_set<std::string> busy_;
  std::unordered_map<std::string, Entry> journal_;
  std::unordered_map<std::string, std::string> reversed_by_;
  std::vector<Posting> postings_;
};

}  // namespace unknot::detail
