#include "ledger/audit.hpp"

#include <fmt/format.h>

#include <unknot/transact.hpp>

#include "schema/missing.hpp"
#include "values/names.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view ledgers_sql = R"(
  SELECT account_table, to_regclass(account_table)::text, balance_column,
         array_agg(key_column ORDER BY first), sum(legs)::bigint
  FROM (SELECT account_table, balance_column, key_column, min(position) AS first, count(*) AS legs
        FROM unknot.transfers GROUP BY 1, 2, 3) AS keyed
  WHERE $1::text IS NULL OR account_table = $1 GROUP BY 1, 3 ORDER BY 1, 3)";

// Each known balance, less all that the account had been sent by then, is its opening balance. So
// the journal and the table agree if that comes out the same at every point. An account that is
// gone must have been empty.
constexpr std::string_view audit_template = R"(
  WITH accounts AS (
    SELECT coalesce({labels}) COLLATE "C" AS account, ARRAY[{keys}] AS keys,
           coalesce({balance}::numeric, 'NaN') AS balance
    FROM {table}
  ), sides AS MATERIALIZED (
    SELECT coalesce(named.account, side.key) AS account, named.account IS NULL AS is_gone, position,
           coalesce(part_of, id) AS id, side.change, side.balance
    FROM unknot.transfers
    CROSS JOIN LATERAL (VALUES (from_account, -amount, from_balance),
                               (to_account, amount, to_balance)) AS side(key, change, balance)
    LEFT JOIN (SELECT account, unnest(keys) AS key, unnest($3::text[]) AS name FROM accounts) AS named
      ON named.key = side.key COLLATE "C" AND named.name = key_column
    WHERE account_table = $1 AND balance_column = $2
  ), closing AS (
    SELECT account, false AS is_gone, balance FROM accounts
    UNION ALL SELECT DISTINCT account, true, 0 FROM sides WHERE is_gone
  ), points AS (
    SELECT *, sum(change) OVER (PARTITION BY account ORDER BY position) AS moved,
           count(id) OVER (PARTITION BY account ORDER BY position) AS legs
    FROM (SELECT * FROM sides
          UNION ALL SELECT account, is_gone, 9223372036854775807, NULL, 0, balance FROM closing
          UNION ALL SELECT account, is_gone, 0, NULL, 0, $4::numeric FROM closing) AS known
  ), steps AS MATERIALIZED (
    SELECT * FROM (
      SELECT *, balance - moved AS opening, lag(balance - moved) OVER history AS opening_before,
             lag(position) OVER history AS position_before, lag(id) OVER history AS id_before
      FROM points WHERE balance IS NOT NULL WINDOW history AS (PARTITION BY account ORDER BY position)
    ) AS all_steps 
    WHERE id IS NULL AND position > 0 OR opening IS DISTINCT FROM opening_before
  ), totals AS (
    SELECT count(*) FILTER (WHERE id IS NULL AND opening_before IS NOT NULL) AS checked,
           count(*) FILTER (WHERE id IS NULL AND opening_before IS NULL AND legs > 0) AS unchecked,
           count(*) FILTER (WHERE opening_before IS NULL AND opening <> 0 AND position > 0
                            AND (id IS NOT NULL OR legs = 0)) AS opened_with_money,
           count(DISTINCT account) FILTER (WHERE opening <> opening_before) AS at_odds
    FROM steps
  )
  SELECT * FROM totals LEFT JOIN (
    SELECT DISTINCT ON (account) account, position_before, id_before, position, id,
           opening_before + moved AS expected,
           CASE WHEN id IS NOT NULL OR NOT is_gone THEN balance END AS found
    FROM steps WHERE opening <> opening_before ORDER BY account, position LIMIT 1000
  ) AS mismatches ON true ORDER BY account)";

std::optional<Mismatch::Place> place_in(const Row& row, std::string_view position,
                                        std::string_view id) {
  const auto found = row.get<detail::Text>(id);
  if (!found) {
    return std::nullopt;
  }
  return Mismatch::Place{.position = row.get<std::int64_t>(position), .id = *found};
}

LedgerAudit audit_ledger(Transaction& tx, const Row& ledger, const AuditOptions& options) {
  const auto [table, table_sql, balance, key_columns, legs] =
      ledger.as<std::string, detail::Text, std::string, std::vector<std::string>, std::int64_t>();
  if (!table_sql) {
    throw UsageError{
        {.message = fmt::format("the journal names table {}, which is not there", table),
         .hint = "If it was renamed, set account_table in unknot.transfers to its new name. To "
                 "leave it out, choose another with --table."}};
  }
  std::vector<std::string> keys;
  std::vector<std::string> labels;
  for (const std::string& column : key_columns) {
    keys.push_back(detail::quote_identifier(column) + R"(::text COLLATE "C")");
    // A row whose first key is NULL must not pass for another row that has this value there.
    labels.push_back(labels.empty()
                         ? keys.back()
                         : fmt::format("($3::text[])[{}] || '=' || {}", keys.size(), keys.back()));
  }
  const std::string sql =
      fmt::format(fmt::runtime(audit_template), fmt::arg("table", *table_sql),
                  fmt::arg("labels", fmt::format("{}, ctid::text", fmt::join(labels, ", "))),
                  fmt::arg("keys", fmt::format("{}", fmt::join(keys, ", "))),
                  fmt::arg("balance", detail::quote_identifier(balance)));
  const Result rows = tx.exec(sql, table, balance, key_columns, options.opening_balance);
  LedgerAudit result{.table = table,
                     .balance_column = balance,
                     .legs = legs,
                     .accounts_checked = rows[0].get<std::int64_t>("checked"),
                     .accounts_unchecked = rows[0].get<std::int64_t>("unchecked"),
                     .accounts_opened_with_money = rows[0].get<std::int64_t>("opened_with_money"),
                     .accounts_at_odds = rows[0].get<std::int64_t>("at_odds")};
  for (const Row row : rows) {
    if (const auto account = row.get<detail::Text>("account")) {
      result.mismatches.push_back({.account = *account,
                                   .last_agreed = place_in(row, "position_before", "id_before"),
                                   .noticed_at = place_in(row, "position", "id"),
                                   .expected = row.get<std::string>("expected"),
                                   .found = row.get<detail::Text>("found")});
    }
  }
  return result;
}

std::vector<LedgerAudit> audit_all(Transaction& tx, const AuditOptions& options) {
  // A policy that hides rows then gives an error, and not a wrong answer.
  tx.exec("SET LOCAL row_security = off");
  const auto table =
      tx.exec(
            "SELECT CASE WHEN $1::text IS NOT NULL THEN "
            "(pg_identify_object('pg_class'::regclass, unknot.find_table($1), 0)).identity END",
            options.table)
          .value<detail::Text>();
  std::vector<LedgerAudit> audits;
  for (const Row ledger : tx.exec(ledgers_sql, table)) {
    audits.push_back(audit_ledger(tx, ledger, options));
  }
  return audits;
}

}  // namespace

std::vector<LedgerAudit> audit(Pool& pool, const AuditOptions& options) {
  const TransactOptions one_moment{.isolation = Isolation::repeatable_read, .read_only = true};
  try {
    return transact(pool, one_moment, [&](Transaction& tx) { return audit_all(tx, options); });
  } catch (const Error& error) {
    detail::explain_function_error(error);
    if (error.sqlstate() == "42703") {
      throw UsageError{
          {.message = "the journal names a column that is not there: " + error.message(),
           .hint = "If it was renamed, set balance_column or key_column in "
                   "unknot.transfers to its new name."}};
    }
    throw;
  }
}

}  // namespace unknot::tool
