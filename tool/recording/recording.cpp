#include "recording/recording.hpp"

#include <algorithm>

namespace unknot::tool {

void append(Recording& whole, Recording part) {
  const auto first_table = static_cast<std::uint32_t>(whole.tables.size());
  for (RecordedTransaction& transaction : part.transactions) {
    transaction.session += whole.sessions.size();
    for (Statement& statement : transaction.statements) {
      for (SeenLock& lock : statement.locks) {
        lock.table += lock.table == Recording::unknown_table ? 0 : first_table;
      }
    }
    whole.transactions.push_back(std::move(transaction));
  }
  for (RecordedSession& session : part.sessions) {
    session.database += whole.databases.size();
    whole.sessions.push_back(std::move(session));
  }
  std::ranges::move(part.databases, std::back_inserter(whole.databases));
  std::ranges::move(part.tables, std::back_inserter(whole.tables));
  std::ranges::move(part.hangs, std::back_inserter(whole.hangs));
  whole.roles.merge(part.roles);
  whole.locale = whole.locale.empty() ? part.locale : whole.locale;
  whole.command_status = std::max(whole.command_status, part.command_status);
  whole.gaps.merge(part.gaps);
}

}  // namespace unknot::tool
