#include "transfers/book.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace unknot::detail {
namespace {

MultiLegResult answer(const Order& order, TransferOutcome outcome, std::string reason = {}) {
  return {{.outcome = outcome, .id = order.id, .reason = std::move(reason)}};
}

bool is_positive(const Order::Leg& leg) {
  return leg.amount > Decimal{};
}

std::string shortage(const Book::Account& account, const Decimal& limit, const Decimal& amount) {
  if (limit == Decimal{}) {
    return fmt::format("account {} holds less than {}", account.key, amount.to_string());
  }
  return fmt::format("paying {} would take account {} below its limit of {}", amount.to_string(),
                     account.key, limit.to_string());
}

}  // namespace

void Book::add_account(std::string_view spelling, Account account) {
  Account*& known = spellings_[account.key];
  if (known == nullptr) {
    known = &accounts_.emplace_back(std::move(account));
  }
  if (spelling != known->key) {
    spellings_.emplace(spelling, known);
  }
}

void Book::add_busy_account(std::string spelling) {
  busy_.insert(std::move(spelling));
}

void Book::add_reversal(std::string reversed_id, std::string id) {
  reversed_by_.emplace(std::move(reversed_id), std::move(id));
}

Verdict Book::judge(const Order& order) {
  for (const Order::Leg& leg : order.legs) {
    if (busy_.contains(leg.from) || busy_.contains(leg.to)) {
      return Busy{busy_.contains(leg.from) ? leg.from : leg.to};
    }
  }
  const auto earlier = journal_.find(order.id);
  if (earlier != journal_.end() && std::ranges::all_of(order.legs, is_positive)) {
    return judge_repeat(order, earlier->second);
  }
  if (const auto reversal = reversed_by_.find(order.reverses); reversal != reversed_by_.end()) {
    return answer(order, TransferOutcome::already_reversed,
                  fmt::format("transfer {} was reversed by {}", order.reverses, reversal->second));
  }

  Entry posted{.reverses = order.reverses, .writer = order.writer};
  for (std::size_t index = 0; index < order.legs.size(); ++index) {
    if (std::optional<Verdict> obstacle = judge_leg(order, index)) {
      for (std::size_t undone = 0; undone < index; ++undone) {
        take_back_last_posting();
      }
      return std::move(*obstacle);
    }
    post(order, index);
    const Order::Leg& leg = order.legs[index];
    posted.legs.push_back({key_of(leg.from), key_of(leg.to), leg.amount});
  }
  journal_.emplace(order.id, std::move(posted));
  return answer(order, TransferOutcome::applied);
}

std::optional<Verdict> Book::judge_leg(const Order& order, std::size_t index) {
  const Order::Leg& leg = order.legs[index];
  const auto refuse = [&](TransferOutcome outcome, const std::string& reason) {
    const bool is_alone = order.legs.size() == 1;
    MultiLegResult result =
        answer(order, outcome, is_alone ? reason : fmt::format("leg {}: {}", index + 1, reason));
    result.leg = static_cast<int>(index) + 1;
    return result;
  };
  if (!is_positive(leg)) {
    return refuse(TransferOutcome::invalid_amount,
                  fmt::format("the amount {} is not above zero", leg.amount.to_string()));
  }
  if (scale_ && !leg.amount.fits_scale(*scale_)) {
    return refuse(TransferOutcome::invalid_amount,
                  fmt::format("the balance column holds {} decimal places, and would round {}",
                              *scale_, leg.amount.to_string()));
  }

  const Account* from = find(leg.from);
  const Account* to = find(leg.to);
  if (from == nullptr || to == nullptr) {
    return refuse(TransferOutcome::unknown_account,
                  fmt::format("there is no account {}", from == nullptr ? leg.from : leg.to));
  }
  if (from == to) {
    return refuse(TransferOutcome::same_account,
                  fmt::format("account {} is both the sender and the recipient", from->key));
  }
  if (from->currency != to->currency) {
    return refuse(
        TransferOutcome::currency_mismatch,
        fmt::format("account {} holds {}, and account {} holds {}", from->key,
                    from->currency.value_or("NULL"), to->key, to->currency.value_or("NULL")));
  }
  if (!from->balance || from->has_unusable_limit) {
    return Unusable{from->key};
  }
  if (!to->balance) {
    return Unusable{to->key};
  }
  if (from->limit && *from->balance - leg.amount < *from->limit) {
    return refuse(TransferOutcome::insufficient_funds, shortage(*from, *from->limit, leg.amount));
  }
  return std::nullopt;
}

Book::Account* Book::find(const std::string& spelling) {
  const auto found = spellings_.find(spelling);
  return found != spellings_.end() ? found->second : nullptr;
}

std::string Book::key_of(const std::string& spelling) {
  const Account* account = find(spelling);
  return account != nullptr ? account->key : spelling;
}

MultiLegResult Book::judge_repeat(const Order& order, const Entry& entry) {
  const auto reused = [&](std::string_view field) {
    return answer(order, TransferOutcome::key_reused,
                  fmt::format("id {} belongs to a transfer with another {}", order.id, field));
  };
  if (entry.writer == order.writer) {
    return answer(order, TransferOutcome::applied);
  }
  if (!entry.same_ledger) {
    return reused("table or column");
  }
  if (entry.legs.size() != order.legs.size()) {
    return reused("number of legs");
  }
  if (entry.reverses != order.reverses) {
    return reused("transfer to reverse");
  }
  for (std::size_t index = 0; index < order.legs.size(); ++index) {
    const auto& [from, to, amount] = order.legs[index];
    if (entry.legs[index].from != key_of(from)) {
      return reused("sender");
    }
    if (entry.legs[index].to != key_of(to)) {
      return reused("recipient");
    }
    if (entry.legs[index].amount != amount) {
      return reused("amount");
    }
  }
  return answer(order, TransferOutcome::already_applied);
}

void Book::post(const Order& order, std::size_t index) {
  const Order::Leg& leg = order.legs[index];
  Account& from = *spellings_.at(leg.from);
  Account& to = *spellings_.at(leg.to);
  from.balance.value() -= leg.amount;
  to.balance.value() += leg.amount;
  postings_.push_back({.order = &order, .leg = index, .from = from.key, .to = to.key});
}

void Book::take_back_last_posting() {
  const Order::Leg& leg = postings_.back().order->legs[postings_.back().leg];
  spellings_.at(leg.from)->balance.value() += leg.amount;
  spellings_.at(leg.to)->balance.value() -= leg.amount;
  postings_.pop_back();
}

}  // namespace unknot::detail
