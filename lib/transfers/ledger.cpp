#include "transfers/ledger.hpp"

#include <unordered_set>

#include <fmt/core.h>

#include "locks/row_request.hpp"
#include "locks/waiting.hpp"
#include "schema/missing.hpp"

namespace unknot::detail {
namespace {

// The server works out the table's full name each time, since the search path may have changed.
constexpr std::string_view same_ledger_sql = R"(
  leg.account_table = (pg_identify_object('pg_class'::regclass, $2::text::regclass, 0)).identity
  AND leg.key_column = $3 AND leg.balance_column = $4)";

// The id of a later leg gives an entry with no legs, which no order equals.
constexpr std::string_view read_journal_sql = R"(
  SELECT taken.id, taken.part_of IS NULL, leg.from_account, leg.to_account, leg.amount,
         coalesce(taken.reverses, ''), leg.writer, {}
  FROM unknot.transfers AS taken, unknot.legs_of(taken.id) AS leg
  WHERE taken.id = ANY ($1::text[]) ORDER BY leg.leg)";

constexpr std::string_view legs_to_reverse_sql = R"(
  SELECT to_account, from_account, amount FROM unknot.find_transfer($1) AS leg
  WHERE {} ORDER BY leg.leg DESC)";

constexpr std::string_view read_reversals_sql =
    "SELECT reverses, id FROM unknot.transfers WHERE reverses = $1";

std::optional<Decimal> finite(const std::optional<std::string>& number) {
  const bool is_finite = number && *number != "NaN" && !number->ends_with("Infinity");
  return is_finite ? std::optional{Decimal{*number}} : std::nullopt;
}

Book::Account read_account(const Row& row) {
  const auto limit = row.get<Text>(3);
  return {.key = row.get<std::string>(1),
          .balance = finite(row.get<Text>(2)),
          .limit = finite(limit),
          .has_unusable_limit = limit && !finite(limit),
          .currency = row.get<Text>(4)};
}

void read_entries(const Result& journal, Book& book) {
  for (const Row row : journal) {
    Book::Entry& entry = book.entry(row.get<std::string>(0));
    if (row.get<bool>(1)) {
      entry.legs.push_back({row.get<std::string>(2), row.get<std::string>(3), row.get<Decimal>(4)});
    }
    entry.reverses = row.get<std::string>(5);
    entry.writer = row.get<std::int64_t>(6);
    entry.same_ledger = row.get<bool>(7);
  }
}

}  // namespace

std::shared_ptr<const Ledger> Ledger::of(TransactionState& state, const Accounts& accounts,
                                         std::source_location where) {
  const std::string name =
      fmt::format("ledger{0}{1}{0}{2}{0}{3}{0}{4}{0}{5}", '\0', accounts.table, accounts.key_column,
                  accounts.balance_column, accounts.limit_column, accounts.currency_column);
  return state.catalog().get<Ledger>(name, [&] {
    return Ledger{TableShape::look_up(state, accounts.table, where), accounts, where};
  });
}

Ledger::Ledger(const TableShape& table, const Accounts& accounts, std::source_location where)
    : finder_(std::make_shared<RowFinder>(table, std::span{&accounts.key_column, 1}, where)),
      columns_(table, accounts, where),
      read_columns_sql_(fmt::format(", target.{}::text, target.{}, {}, {}",
                                    quote_identifier(columns_.key.name),
                                    quote_identifier(columns_.balance.name), columns_.limit_sql,
                                    columns_.currency_sql.value_or("NULL"))),
      write_(*finder_, columns_) {}

template <class Ids>
Statement Ledger::journal_query(std::string_view sql, const Ids& ids,
                                std::source_location where) const {
  return detail::bind({fmt::format(fmt::runtime(sql), same_ledger_sql), where}, ids,
                      finder_->table().sql(), columns_.key.name, columns_.balance.name);
}

Book Ledger::open(TransactionState& state, std::span<const Order* const> orders, Wait wait,
                  std::source_location where) const {
  std::vector<Statement> trip;
  RowRequest request{state,          finder_, account_keys(orders),
                     {.wait = wait}, where,   read_columns_sql_};
  request.add_to(trip);
  const std::size_t journal_place = trip.size();
  std::vector<std::string_view> ids;
  ids.reserve(orders.size());
  for (const Order* order : orders) {
    ids.emplace_back(order->id);
  }
  trip.push_back(journal_query(read_journal_sql, ids, where));
  for (const Order* order : orders) {
    if (!order->reverses.empty()) {
      trip.push_back(detail::bind({read_reversals_sql, where}, order->reverses));
    }
  }
  const std::vector<Result> results =
      run_waiting(state, wait, std::move(trip), explain_missing_schema);

  request.read(results);

  Book book{columns_.scale};
  for (const Key& skipped : request.outcome().skipped) {
    book.add_busy_account(skipped.to_string());
  }
  for (const Row row : results.front()) {
    const Key& spelling = request.keys().at(row.get<std::size_t>(0));
    book.add_account(spelling.parts().front(), read_account(row));
  }
  read_entries(results[journal_place], book);
  for (const Result& reversals : std::span{results}.subspan(journal_place + 1)) {
    for (const Row row : reversals) {
      book.add_reversal(row.get<std::string>(0), row.get<std::string>(1));
    }
  }
  return book;
}

std::optional<std::vector<Posting>> Ledger::assume_sound(
    std::span<const Order* const> orders) const {
  std::vector<Posting> postings;
  postings.reserve(orders.size());
  std::unordered_set<std::string_view> ids{orders.size()};
  for (const Order* order : orders) {
    if (!ids.insert(order->id).second) {
      return std::nullopt;
    }
    for (std::size_t index = 0; index < order->legs.size(); ++index) {
      const auto& [from, to, amount] = order->legs[index];
      const bool exact =
          amount > Decimal{} && (!columns_.scale || amount.fits_scale(*columns_.scale));
      if (!exact || from == to || !columns_.could_be_key(from) || !columns_.could_be_key(to)) {
        return std::nullopt;
      }
      postings.push_back({.order = order, .leg = index, .from = from, .to = to});
    }
  }
  return postings;
}

std::vector<Leg> Ledger::legs_to_reverse(TransactionState& state, const std::string& id,
                                         std::source_location where) const {
  std::vector<Leg> legs;
  for (const Row row :
       state.run_one(journal_query(legs_to_reverse_sql, id, where), explain_missing_schema)) {
    legs.push_back({row.get<std::string>(0), row.get<std::string>(1), row.get<Decimal>(2)});
  }
  return legs;
}

bool Ledger::is_taken_id(const Error& error) {
  return error.sqlstate() == "23505" && error.constraint() == "transfers_id_is_unique";
}

Error Ledger::write_refused(std::source_location where) {
  return Error{{.message = "the journal neither takes the transfer nor shows it",
                .hint = "Look for a trigger or a policy on unknot.transfers.",
                .where = where}};
}

UsageError Ledger::unusable_balance(const Unusable& verdict, std::source_location where) {
  return UsageError{
      {.message =
           fmt::format("the balance of account {} is NULL or not finite, or its limit is no number",
                       verdict.account),
       .hint = "Correct it, and add a constraint that rules it out.",
       .where = where}};
}

std::vector<Key> Ledger::account_keys(std::span<const Order* const> orders) const {
  std::vector<Key> keys;
  std::unordered_set<std::string_view> seen;
  for (const Order* order : orders) {
    for (const Order::Leg& leg : order->legs) {
      for (const std::string* account : {&leg.from, &leg.to}) {
        if (seen.insert(*account).second && columns_.could_be_key(*account)) {
          keys.emplace_back(*account);
        }
      }
    }
  }
  return keys;
}

}  // namespace unknot::detail
