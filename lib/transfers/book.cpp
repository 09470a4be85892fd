#include "transfers/book.hpp"

#include <fmt/core.h>

namespace unknot::detail {
namespace {

TransferResult refuse(const Order& order, TransferOutcome outcome, std::string reason) {
  return {.outcome = outcome, .id = order.id, .reason = std::move(reason)};
}

}  // namespace

void Book::add_account(std::string_view spelling, std::string key, std::optional<Decimal> balance) {
  Account*& account = spellings_[key];
  if (account == nullptr) {
    account = &accounts_.emplace_back(Account{std::move(key), std::move(balance)});
  }
  if (spelling != account->key) {
    spellings_.emplace(spelling, account);
  }
}

void Book::add_busy_account(std::string spelling) {
  busy_.insert(std::move(spelling));
}

void Book::add_entry(std::string id, Entry entry) {
  journal_.emplace(std::move(id), std::move(entry));
}

Verdict Book::judge(const Order& order) {
  if (order.amount <= Decimal{}) {
    return refuse(order, TransferOutcome::invalid_amount,
                  fmt::format("the amount {} is not above zero", order.amount.to_string()));
  }
  for (const std::string* account : {&order.from, &order.to}) {
    if (busy_.contains(*account)) {
      return Busy{*account};
    }
  }
  if (const auto earlier = journal_.find(order.id); earlier != journal_.end()) {
    return judge_repeat(order, earlier->second);
  }
  if (scale_ && !order.amount.fits_scale(*scale_)) {
    return refuse(order, TransferOutcome::invalid_amount,
                  fmt::format("the balance column holds {} decimal places, and would round {}",
                              *scale_, order.amount.to_string()));
  }

  Account* from = find(order.from);
  Account* to = find(order.to);
  if (from == nullptr || to == nullptr) {
    return refuse(order, TransferOutcome::unknown_account,
                  fmt::format("there is no account {}", from == nullptr ? order.from : order.to));
  }
  if (from == to) {
    return refuse(order, TransferOutcome::same_account,
                  fmt::format("account {} is both the sender and the recipient", from->key));
  }
  if (!from->balance || !to->balance) {
    return Unusable{from->balance ? to->key : from->key};
  }
  if (*from->balance < order.amount) {
    return refuse(
        order, TransferOutcome::insufficient_funds,
        fmt::format("account {} holds less than {}", from->key, order.amount.to_string()));
  }
  *from->balance -= order.amount;
  *to->balance += order.amount;
  return post(order, from->key, to->key);
}

Book::Account* Book::find(const std::string& spelling) {
  const auto found = spellings_.find(spelling);
  return found != spellings_.end() ? found->second : nullptr;
}

std::string Book::key_of(const std::string& spelling) {
  const Account* account = find(spelling);
  return account != nullptr ? account->key : spelling;
}

TransferResult Book::judge_repeat(const Order& order, const Entry& entry) {
  const auto reused = [&](std::string_view field) {
    return refuse(order, TransferOutcome::key_reused,
                  fmt::format("id {} belongs to a transfer with another {}", order.id, field));
  };
  if (entry.writer == order.writer) {
    return {.outcome = TransferOutcome::applied, .id = order.id};
  }
  if (!entry.same_ledger) {
    return reused("table or column");
  }
  if (entry.from != key_of(order.from)) {
    return reused("sender");
  }
  if (entry.to != key_of(order.to)) {
    return reused("recipient");
  }
  if (entry.amount != order.amount) {
    return reused("amount");
  }
  return {.outcome = TransferOutcome::already_applied, .id = order.id};
}

TransferResult Book::post(const Order& order, const std::string& from, const std::string& to) {
  add_entry(order.id, {.from = from, .to = to, .amount = order.amount, .writer = order.writer});
  postings_.push_back({.order = &order, .from = from, .to = to});
  return {.outcome = TransferOutcome::applied, .id = order.id};
}

}  // namespace unknot::detail
