#include "transfers/ledger_write.hpp"

#include <fmt/core.h>

namespace unknot::detail {
namespace {

// Aggregating `locked` takes every lock before the first write. A key that is not spelled as the
// server prints it fails the check, because it may be another's twin. NaN sorts above Infinity. A
// trigger, a rule or a changed column type could drop or alter an update with no error: the last
// branch makes one. Legs look their accounts up in JSON objects, since a join's generic plan, made
// for ten rows, would scan all accounts for each.
constexpr std::string_view write_template = R"(
  WITH locked AS MATERIALIZED (
    SELECT target.{key} AS key, change.key AS spelling, change.delta, target.{balance} AS opening,
           {currency} AS currency
    FROM unnest($4::text[], $5::numeric[], $6::numeric[]) AS change(key, delta, needed)
    JOIN {table} AS target ON target.{key} = change.key::{key_type}
    WHERE target.{key}::text COLLATE "C" = change.key
      AND abs(target.{balance}::numeric) < 'Infinity'
      AND (target.{balance} - change.needed >= {limit}) IS NOT FALSE
    {order_by} FOR NO KEY UPDATE OF target
  ), sound AS (
    SELECT balances FROM (
      SELECT jsonb_object_agg(spelling, opening) AS balances, {currencies} AS currencies
      FROM locked HAVING count(*) = cardinality($4) AND sum(delta) = 0) AS opening
    WHERE true {id_check} {currency_check}
  ), legs AS NOT MATERIALIZED (
    SELECT balances, unnest($7::text[]) AS id, unnest($8::text[]) AS sender, unnest($9::text[]) AS recipient,
           unnest($10::numeric[]) AS amount, unnest($11::bigint[]) AS writer,
           unnest($12::numeric[]) AS sender_so_far, unnest($13::numeric[]) AS recipient_so_far,
           unnest($14::integer[]) AS leg, unnest($15::integer[]) AS legs,
           unnest($16::text[]) AS reverses, unnest($17::text[]) AS metadata
    FROM sound
  ), {inserts}, updated AS (
    UPDATE {table} AS target SET {balance} = locked.opening + locked.delta FROM locked
    WHERE target.{key} = locked.key AND EXISTS (SELECT FROM journalled)
    RETURNING target.{balance} = locked.opening + locked.delta AS is_exact
  )
  SELECT CASE
    WHEN NOT EXISTS (SELECT FROM journalled) THEN false
    WHEN count(*) = cardinality($4) AND bool_and(is_exact) THEN true
    ELSE unknot.fail('a trigger or a rule changed the balances that the transfer wrote')
  END FROM updated)";

constexpr std::string_view id_check =
    "AND NOT EXISTS (SELECT FROM unknot.transfers WHERE id = ANY ($7::text[]))";

constexpr std::string_view currency_check = R"(
  AND NOT EXISTS (SELECT FROM unnest($8::text[], $9::text[]) AS leg(sender, recipient)
                  WHERE currencies -> sender <> currencies -> recipient))";

// The server works out the table's full name each time, since the search path may have changed.
// For a later leg's id, see unknot.legs_of.
constexpr std::string_view insert_template = R"(
  INSERT INTO unknot.transfers
    (id, part_of, leg, legs, reverses, metadata, from_account, to_account, amount, writer,
     from_balance, to_balance, account_table, key_column, balance_column)
  SELECT CASE WHEN leg > 1 THEN id || '/leg-' || leg || '/' || gen_random_uuid() ELSE id END,
         CASE WHEN leg > 1 THEN id END, coalesce(leg, 1), coalesce(legs, 1), reverses,
         unknot.checked_metadata(metadata::jsonb), sender, recipient, amount, writer,
         balances[sender]::numeric + {round}(sender_so_far {scale}),
         balances[recipient]::numeric + {round}(recipient_so_far {scale}),
         (SELECT (pg_identify_object('pg_class'::regclass, $1::text::regclass, 0)).identity), $2, $3
  FROM legs WHERE {condition})";

std::string inserts_sql(const AccountColumns& columns, OnTakenId on_taken_id) {
  const auto insert_if = [&](std::string_view condition) {
    return fmt::format(fmt::runtime(insert_template), fmt::arg("condition", condition),
                       fmt::arg("round", columns.scale ? "round" : ""),
                       fmt::arg("scale", columns.scale ? fmt::format(", {}", *columns.scale) : ""));
  };
  if (on_taken_id != OnTakenId::write_nothing) {
    return fmt::format("journalled AS ({} RETURNING 1)", insert_if("true"));
  }
  return fmt::format("journalled AS ({} ON CONFLICT (id) DO NOTHING RETURNING 1), later AS ({})",
                     insert_if("coalesce(leg, 1) = 1"),
                     insert_if("EXISTS (SELECT FROM journalled) AND leg > 1"));
}

std::string write_sql(const RowFinder& finder, const AccountColumns& columns,
                      OnTakenId on_taken_id) {
  const bool has_currency = columns.currency_sql.has_value();
  return fmt::format(
      fmt::runtime(write_template), fmt::arg("table", finder.table().sql()),
      fmt::arg("key", quote_identifier(columns.key.name)),
      fmt::arg("key_type", key_type(columns.key)),
      fmt::arg("balance", quote_identifier(columns.balance.name)),
      fmt::arg("limit", columns.limit_sql),
      fmt::arg("currency", columns.currency_sql.value_or("NULL")),
      fmt::arg("currencies", has_currency ? "jsonb_object_agg(spelling, currency)" : "NULL"),
      fmt::arg("id_check", on_taken_id == OnTakenId::fail_if_just_taken ? id_check : ""),
      fmt::arg("currency_check", has_currency ? currency_check : ""),
      fmt::arg("order_by", finder.order_by_sql()),
      fmt::arg("inserts", inserts_sql(columns, on_taken_id)));
}

/// A column that most legs leave NULL. It ends after its last value, and the server pads it.
template <class Value>
void set_sparse(std::vector<std::optional<Value>>& column, std::size_t row, Value value) {
  column.resize(row);
  column.emplace_back(std::move(value));
}

}  // namespace

LedgerWrite::LedgerWrite(const RowFinder& finder, const AccountColumns& columns)
    : table_sql_(finder.table().sql()),
      key_name_(columns.key.name),
      balance_name_(columns.balance.name),
      sql_{write_sql(finder, columns, OnTakenId::fail),
           write_sql(finder, columns, OnTakenId::fail_if_just_taken),
           write_sql(finder, columns, OnTakenId::write_nothing)} {}

Statement LedgerWrite::of(std::span<const Posting> postings, OnTakenId on_taken_id,
                          std::source_location where) const {
  std::vector<std::string_view> ids;
  std::vector<std::string_view> senders;
  std::vector<std::string_view> recipients;
  std::vector<Decimal> amounts;
  std::vector<std::int64_t> writers;
  std::vector<std::optional<int>> leg_numbers;
  std::vector<std::optional<int>> leg_counts;
  std::vector<Text> reversed;
  std::vector<Text> metadata;
  for (const Posting& posting : postings) {
    const Order& order = *posting.order;
    const std::size_t row = ids.size();
    ids.emplace_back(order.id);
    senders.push_back(posting.from);
    recipients.push_back(posting.to);
    amounts.push_back(posting.amount());
    writers.push_back(order.writer);
    if (order.legs.size() > 1) {
      set_sparse(leg_numbers, row, static_cast<int>(posting.leg) + 1);
      set_sparse(leg_counts, row, static_cast<int>(order.legs.size()));
    }
    if (posting.leg == 0 && !order.reverses.empty()) {
      set_sparse(reversed, row, order.reverses);
    }
    if (posting.leg == 0 && !order.metadata.empty()) {
      set_sparse(metadata, row, order.metadata);
    }
  }

  Changes changes = net_changes(postings);
  std::vector<std::string_view> keys;
  std::vector<Decimal> deltas;
  std::vector<std::optional<Decimal>> needs;
  for (auto& [account, delta, needed] : changes.accounts) {
    keys.push_back(account);
    deltas.push_back(std::move(delta));
    needs.push_back(std::move(needed));
  }
  return detail::bind({sql_.at(static_cast<std::size_t>(on_taken_id)), where}, table_sql_,
                      key_name_, balance_name_, keys, deltas, needs, ids, senders, recipients,
                      amounts, writers, changes.senders_so_far, changes.recipients_so_far,
                      leg_numbers, leg_counts, reversed, metadata);
}

}  // namespace unknot::detail
