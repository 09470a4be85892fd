// The queries are the SQL functions of the same names, so that every language reads alike.
#include <unknot/journal.hpp>
#include <unknot/transact.hpp>

#include "schema/call.hpp"
#include "transfers/order.hpp"
#include "values/bounds.hpp"

namespace unknot {
namespace {

constexpr std::size_t max_page_rows = 100'000;

Journalled journalled(const Row& row) {
  return {.position = row.get<std::int64_t>("position"),
          .created_at = row.get<Timestamp>("created_at"),
          .id = row.get<std::string>("id"),
          .leg = row.get<int>("leg"),
          .legs = row.get<int>("legs"),
          .reverses = row.get<detail::Text>("reverses").value_or(""),
          .metadata = row.get<detail::Text>("metadata").value_or("")};
}

std::vector<JournalEntry> entries_in(const Result& result) {
  std::vector<JournalEntry> entries;
  for (const Row row : result) {
    JournalEntry& entry = entries.emplace_back(JournalEntry{journalled(row)});
    entry.account_table = row.get<std::string>("account_table");
    entry.from = row.get<std::string>("from_account");
    entry.to = row.get<std::string>("to_account");
    entry.amount = row.get<Decimal>("amount");
    entry.from_balance = row.get<std::optional<Decimal>>("from_balance");
    entry.to_balance = row.get<std::optional<Decimal>>("to_balance");
  }
  return entries;
}

}  // namespace

std::vector<JournalEntry> find_transfer(Transaction& tx, std::string_view id,
                                        std::source_location where) {
  return entries_in(detail::call_schema(tx, {"SELECT * FROM unknot.find_transfer($1)", where}, id));
}

std::vector<HistoryLine> account_history(Transaction& tx, const Accounts& accounts,
                                         const Key& account, const HistoryPage& page,
                                         std::source_location where) {
  detail::require_count("HistoryPage::max_rows", page.max_rows, 1, max_page_rows, where);
  const Result result = detail::call_schema(
      tx, {"SELECT * FROM unknot.account_history($1, $2, $3, $4, $5, $6, $7)", where},
      accounts.table, detail::account_key(account, where), static_cast<int>(page.max_rows),
      page.past_position, page.oldest_first, accounts.key_column, accounts.balance_column);
  std::vector<HistoryLine> lines;
  for (const Row row : result) {
    HistoryLine& line = lines.emplace_back(HistoryLine{journalled(row)});
    line.other_account = row.get<std::string>("other_account");
    line.change = row.get<Decimal>("change");
    line.balance = row.get<std::optional<Decimal>>("balance");
  }
  return lines;
}

std::vector<JournalEntry> follow_journal(Pool& pool, std::int64_t after_position,
                                         const FollowOptions& options, std::source_location where) {
  detail::require_count("FollowOptions::max_rows", options.max_rows, 1, max_page_rows, where);
  detail::require_duration("FollowOptions::max_wait", options.max_wait, {}, where);
  const auto read = [&](Transaction& tx) {
    return detail::call_schema(tx, {"SELECT * FROM unknot.follow_journal($1, $2, $3)", where},
                               after_position, static_cast<int>(options.max_rows),
                               options.max_wait);
  };
  const TransactOptions reading{.name = "follow journal", .isolation = Isolation::read_committed};
  return entries_in(transact(pool, reading, read, where));
}

}  // namespace unknot
