#include "transfers/ledger.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <unordered_set>

#include <fmt/core.h>

#include "locks/row_request.hpp"
#include "locks/waiting.hpp"
#include "schema/missing.hpp"

namespace unknot::detail {
namespace {

// The server works out the table's full name each time, since the search path may have changed.
constexpr std::string_view read_journal_sql = R"(
  SELECT id, from_account, to_account, amount, writer,
         account_table = (pg_identify_object('pg_class'::regclass, $2::text::regclass, 0)).identity
           AND key_column = $3 AND balance_column = $4
  FROM unknot.transfers WHERE id = ANY ($1::text[]))";

// Counting `locked` takes every lock before the first write. A key that is not spelled as the
// server prints it fails the check, because it may be another's twin. NaN sorts above Infinity. A
// trigger, a rule or a changed column type could drop or alter an update with no error: the last
// branch makes one.
constexpr std::string_view write_template = R"(
  WITH locked AS MATERIALIZED (
    SELECT target.{key} AS key, change.delta, target.{balance} + change.delta AS balance
    FROM unnest($9::text[], $10::numeric[], $11::numeric[]) AS change(key, delta, needed)
    JOIN {table} AS target ON target.{key} = change.key::{key_type}
    WHERE target.{key}::text COLLATE "C" = change.key
      AND target.{balance} < 'Infinity'::numeric
      AND (change.needed IS NULL OR target.{balance} >= change.needed)
    {order_by} FOR NO KEY UPDATE OF target
  ), journalled AS (
    INSERT INTO unknot.transfers
      (id, from_account, to_account, amount, writer, account_table, key_column, balance_column)
    SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::text[]), unnest($4::numeric[]),
           unnest($5::bigint[]),
           (SELECT (pg_identify_object('pg_class'::regclass, $6::text::regclass, 0)).identity),
           $7, $8
    WHERE (SELECT count(*) = cardinality($9) AND sum(delta) = 0 FROM locked)
      AND NOT EXISTS (SELECT FROM unknot.transfers WHERE id = ANY ($1))
    {conflict_clause}
    RETURNING 1
  ), updated AS (
    UPDATE {table} AS target SET {balance} = locked.balance FROM locked
    WHERE target.{key} = locked.key AND EXISTS (SELECT FROM journalled)
    RETURNING target.{balance} = locked.balance AS is_exact
  )
  SELECT CASE
    WHEN NOT EXISTS (SELECT FROM journalled) THEN false
    WHEN count(*) = cardinality($9) AND bool_and(is_exact) THEN true
    ELSE unknot.fail('a trigger or a rule changed the balances that the transfer wrote')
  END FROM updated)";

std::optional<int> scale_of(const Column& balance, std::source_location where) {
  if (balance.is_integer()) {
    return 0;
  }
  if (balance.type != "numeric") {
    throw UsageError{{.message = fmt::format("balance column {} is of type {}",
                                             quote_identifier(balance.name), balance.type),
                      .hint = "Exact amounts need numeric, bigint, integer or smallint.",
                      .where = where}};
  }
  if (balance.type_modifier < 0) {
    return std::nullopt;
  }
  // After a header size of 4, the low 11 bits hold the scale, which may be negative.
  const int bits = (balance.type_modifier - 4) % 2048;
  return bits < 1024 ? bits : bits - 2048;
}

bool is_bigint(std::string_view text) {
  std::int64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc{} && stop == end;
}

/// PostgreSQL takes 32 hex digits, with a hyphen after any group of four, and braces around.
bool is_uuid(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) {
    text = text.substr(1, text.size() - 2);
  }
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  for (int group = 0; group < 8; ++group) {
    text.remove_prefix(group > 0 && text.starts_with('-') ? 1 : 0);
    if (text.size() < 4 || !std::ranges::all_of(text.substr(0, 4), is_hex)) {
      return false;
    }
    text.remove_prefix(4);
  }
  return text.empty();
}

/// Account keys come from outside. A malformed one names no account, and must not raise an error.
bool could_be_key(const Column& column, std::string_view text) {
  if (column.is_integer()) {
    return is_bigint(text);
  }
  return column.type != "uuid" || is_uuid(text);
}

std::optional<Decimal> finite(const std::optional<std::string>& number) {
  const bool is_finite = number && *number != "NaN" && !number->ends_with("Infinity");
  return is_finite ? std::optional{Decimal{*number}} : std::nullopt;
}

}  // namespace

std::shared_ptr<const Ledger> Ledger::of(TransactionState& state, const Accounts& accounts,
                                         std::source_location where) {
  const std::string name = fmt::format("ledger{0}{1}{0}{2}{0}{3}", '\0', accounts.table,
                                       accounts.key_column, accounts.balance_column);
  return state.catalog().get<Ledger>(name, [&] {
    return Ledger{TableShape::look_up(state, accounts.table, where), accounts, where};
  });
}

Ledger::Ledger(const TableShape& table, const Accounts& accounts, std::source_location where)
    : finder_(std::make_shared<RowFinder>(table, std::span{&accounts.key_column, 1}, where)),
      balance_column_(table.column(accounts.balance_column, where)),
      scale_(scale_of(balance_column_, where)),
      table_sql_(table.name.sql()),
      read_columns_sql_(fmt::format(", target.{}::text, target.{}",
                                    quote_identifier(key_column().name),
                                    quote_identifier(balance_column_.name))),
      write_or_fail_sql_(write_sql("")),
      write_or_nothing_sql_(write_sql("ON CONFLICT (id) DO NOTHING")) {
  if (key_column().name == balance_column_.name) {
    throw UsageError{{.message = fmt::format("column {} cannot be both the key and the balance",
                                             quote_identifier(balance_column_.name)),
                      .where = where}};
  }
}

Book Ledger::open(TransactionState& state, std::span<const Order* const> orders, Wait wait,
                  std::source_location where) const {
  std::vector<std::string_view> ids;
  ids.reserve(orders.size());
  for (const Order* order : orders) {
    ids.emplace_back(order->id);
  }

  std::vector<Statement> trip;
  RowRequest request{state,          finder_, account_keys(orders),
                     {.wait = wait}, where,   read_columns_sql_};
  request.add_to(trip);
  trip.push_back(detail::bind({read_journal_sql, where}, ids, table_sql_, key_column().name,
                              balance_column_.name));
  const std::vector<Result> results =
      run_waiting(state, wait, std::move(trip), explain_missing_schema);

  request.read(results);

  Book book{scale_};
  for (const Key& skipped : request.outcome().skipped) {
    book.add_busy_account(skipped.to_string());
  }
  for (const Row row : results.front()) {
    const Key& spelling = request.keys().at(row.get<std::size_t>(0));
    book.add_account(spelling.parts().front(), row.get<std::string>(1), finite(row.get<Text>(2)));
  }
  for (const Row row : results.back()) {
    auto [id, from, to, amount, writer, same_ledger] =
        row.as<std::string, std::string, std::string, Decimal, std::int64_t, bool>();
    book.add_entry(std::move(id),
                   {std::move(from), std::move(to), std::move(amount), writer, same_ledger});
  }
  return book;
}

std::optional<std::vector<Posting>> Ledger::assume_sound(
    std::span<const Order* const> orders) const {
  std::vector<Posting> postings;
  postings.reserve(orders.size());
  std::unordered_set<std::string_view> ids{orders.size()};
  for (const Order* order : orders) {
    const bool exact = order->amount > Decimal{} && (!scale_ || order->amount.fits_scale(*scale_));
    const bool two_accounts = order->from != order->to && could_be_key(key_column(), order->from) &&
                              could_be_key(key_column(), order->to);
    if (!exact || !two_accounts || !ids.insert(order->id).second) {
      return std::nullopt;
    }
    postings.push_back({.order = order, .from = order->from, .to = order->to});
  }
  return postings;
}

Statement Ledger::write(std::span<const Posting> postings, OnTakenId on_taken_id,
                        std::source_location where) const {
  std::vector<std::string_view> ids;
  std::vector<std::string_view> senders;
  std::vector<std::string_view> recipients;
  std::vector<Decimal> amounts;
  std::vector<std::int64_t> writers;
  for (const auto& [order, from, to] : postings) {
    ids.emplace_back(order->id);
    senders.push_back(from);
    recipients.push_back(to);
    amounts.push_back(order->amount);
    writers.push_back(order->writer);
  }
  std::vector<std::string_view> keys;
  std::vector<Decimal> deltas;
  std::vector<std::optional<Decimal>> needs;
  for (auto& [account, delta, needed] : net_changes(postings)) {
    keys.push_back(account);
    deltas.push_back(std::move(delta));
    needs.push_back(std::move(needed));
  }
  const std::string& sql =
      on_taken_id == OnTakenId::fail ? write_or_fail_sql_ : write_or_nothing_sql_;
  return detail::bind({sql, where}, ids, senders, recipients, amounts, writers, table_sql_,
                      key_column().name, balance_column_.name, keys, deltas, needs);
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
      {.message = fmt::format("the balance of account {} is NULL or not finite", verdict.account),
       .hint = "Correct it, and add a constraint that rules it out.",
       .where = where}};
}

std::vector<Key> Ledger::account_keys(std::span<const Order* const> orders) const {
  std::vector<Key> keys;
  std::unordered_set<std::string_view> seen;
  for (const Order* order : orders) {
    for (const std::string* account : {&order->from, &order->to}) {
      if (seen.insert(*account).second && could_be_key(key_column(), *account)) {
        keys.emplace_back(*account);
      }
    }
  }
  return keys;
}

std::string Ledger::write_sql(std::string_view conflict_clause) const {
  return fmt::format(fmt::runtime(write_template), fmt::arg("table", table_sql_),
                     fmt::arg("key", quote_identifier(key_column().name)),
                     fmt::arg("key_type", key_type(key_column())),
                     fmt::arg("balance", quote_identifier(balance_column_.name)),
                     fmt::arg("order_by", finder_->order_by_sql()),
                     fmt::arg("conflict_clause", conflict_clause));
}

}  // namespace unknot::detail
