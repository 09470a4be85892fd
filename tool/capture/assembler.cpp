#include "capture/assembler.hpp"

#include <algorithm>
#include <ranges>

namespace unknot::tool {
namespace {

using StatementKind = SqlForm::Kind;

constexpr std::size_t max_recording_bytes = std::size_t{4} << 30U;

bool ends_transaction(const Statement& statement) {
  return statement.form->kind == StatementKind::commit ||
         statement.form->kind == StatementKind::rollback;
}

std::size_t bytes_of(const Statement& statement) {
  std::size_t bytes = sizeof statement + statement.copy_data.size() +
                      statement.answer.cells.size() + (statement.locks.size() * sizeof(SeenLock));
  for (const Parameter& parameter : statement.parameters) {
    bytes += sizeof parameter + (parameter.value ? parameter.value->size() : 0);
  }
  return bytes + (statement.parameters.empty() ? statement.sql->size() : 0);
}

/// One entry stands for all the rows that a statement inserts into a table, but for a second that
/// shows that there were several.
bool is_repeated_insert(const std::vector<SeenLock>& locks, std::uint32_t table) {
  const auto last = locks | std::views::reverse | std::views::take(2);
  return std::ranges::count_if(last, [&](const SeenLock& lock) {
           return lock.kind == LockTarget::Kind::unique_key && lock.table == table;
         }) == 2;
}

/// The last that may have taken it.
Statement& taker_among(std::vector<Statement>& statements, const auto& may_take) {
  const auto taker = std::ranges::find_if(statements.rbegin(), statements.rend(), may_take);
  return taker != statements.rend() ? *taker : statements.back();
}

}  // namespace

void Assembler::add(const std::vector<HeapChange>& changes, std::vector<Observation> observations,
                    std::int64_t horizon) {
  if (bytes_ > max_recording_bytes) {
    recording_.gaps.insert({Gap::Kind::recording_too_large});
    return;
  }
  for (const HeapChange& change : changes) {
    rows_.add(change);
  }
  for (const Observation& seen : observations) {
    owned_xids_.insert(seen.xids.begin(), seen.xids.end());
  }
  for (Observation& seen : observations) {
    add_observation(seen);
  }
  rows_.forget_before(horizon, [&](std::uint32_t xid) { return owned_xids_.contains(xid); });
}

void Assembler::add_observation(Observation& seen) {
  ClientState& client = clients_[seen.client.session];
  if (!seen.statements.empty()) {
    place_rows(claim_rows(seen, client), client, seen.statements);
    place_locks(seen, client);
  }
  for (Statement& statement : seen.statements) {
    const bool ends = ends_transaction(statement);
    const bool commits = statement.answer.tag != "ROLLBACK" && statement.answer.sqlstate.empty();
    bytes_ += bytes_of(statement);
    client.open.session = seen.client.session;
    client.open.application = seen.application;
    client.open.statements.push_back(std::move(statement));
    if (ends) {
      end_transaction(client, commits);
    }
  }
  if (seen.is_idle) {
    client.open.abandoned_at = client.open.statements.empty() ? 0 : seen.left_at;
    end_transaction(client, !seen.has_failed && !seen.is_farewell);
    for (const std::uint32_t xid : std::exchange(client.xids, {})) {
      owned_xids_.erase(xid);
    }
  }
  if (seen.is_farewell) {
    clients_.erase(seen.client.session);
  }
}

/// pg_locks shows the ids of open transactions. One that began and ended within the exchange is
/// known only by when it wrote, and if others were busy too, by the table that it wrote first.
std::vector<RowEvent> Assembler::claim_rows(const Observation& seen, ClientState& client) {
  const auto own = [&](std::uint32_t xid) {
    owned_xids_.insert(xid);
    if (client.xids.empty() || client.xids.back() < xid ||
        std::ranges::count(client.xids, xid) == 0) {
      client.xids.push_back(xid);
    }
  };
  std::ranges::for_each(seen.xids, own);
  bool may_guess = seen.is_idle && (client.open.statements.empty() || seen.statements.size() > 1);
  for (const RowEvent& first : rows_.begun_within(seen.start, seen.end)) {
    if (first.database != seen.client.database || owned_xids_.contains(first.xid)) {
      continue;
    }
    const std::uint32_t table = tables_.by_file_node(first.database, first.file_node);
    const auto writes_it = [&](const Statement& statement) {
      return statement.form->kind > StatementKind::read &&
             statement.form->names(tables_.name_of(table));
    };
    if (seen.was_alone || (may_guess && table != TableNumbers::no_table &&
                           !rows_.goes_on_after(first.xid, seen.end) &&
                           std::ranges::any_of(seen.statements, writes_it))) {
      own(first.xid);
      may_guess = false;
    }
  }

  std::vector<RowEvent> events;
  for (const std::uint32_t xid :
       seen.end > seen.start ? client.xids : std::vector<std::uint32_t>{}) {
    std::ranges::move(rows_.take(xid, seen.end), std::back_inserter(events));
  }
  std::ranges::sort(events, {}, &RowEvent::position);
  return events;
}

/// Among several statements, a row goes to the next one that names its table.
void Assembler::place_rows(const std::vector<RowEvent>& events, const ClientState& client,
                           std::vector<Statement>& statements) {
  auto taker = std::ranges::find_if(statements.begin(), std::prev(statements.end()),
                                    [](const Statement& one) { return !one.form->is_control(); });
  const std::set<std::uint32_t> own_xids{client.xids.begin(),
                                         events.empty() ? client.xids.begin() : client.xids.end()};
  std::uint32_t xid = events.empty() ? 0 : events.front().xid;
  for (const RowEvent& event : events) {
    const std::uint32_t table = tables_.by_file_node(event.database, event.file_node);
    if (table == TableNumbers::no_table) {
      continue;
    }
    const std::string name = tables_.name_of(table);
    if (statements.size() > 1) {
      const auto end = std::find_if(taker, statements.end(), ends_transaction);
      const bool is_next = std::exchange(xid, event.xid) != event.xid && statements.end() - end > 1;
      taker = is_next ? std::next(end) : taker;
      const auto naming = std::find_if(taker, statements.end(), [&](const Statement& one) {
        return ends_transaction(one) || one.form->names(name);
      });
      taker = naming != statements.end() && !ends_transaction(*naming) ? naming : taker;
    }
    taker->may_have_written = true;
    if (!event.is_insert) {
      // A row that several transactions share shows only the strongest of their modes.
      const bool is_check = event.mode_is_ceiling && !taker->form->names(name);
      taker->locks.push_back({LockTarget::Kind::row, is_check ? RowLock::key_share : event.mode,
                              table, event.row.number, own_xids.contains(event.row.maker)});
    } else if (!is_repeated_insert(taker->locks, table)) {
      taker->locks.push_back(
          {LockTarget::Kind::unique_key, KeyInsert{}, table, event.row.number, true});
    }
  }
}

void Assembler::place_locks(Observation& seen, ClientState& client) {
  if (!seen.held || seen.held == client.held) {
    return;
  }
  const std::shared_ptr<const HeldLocks> before = std::exchange(client.held, seen.held);
  std::set<std::pair<std::uint32_t, TableLock>> noted;
  for (const auto& [oid, mode] : seen.held->relations) {
    if (std::ranges::binary_search(before->relations, std::pair{oid, mode})) {
      continue;
    }
    // A table that is still unknown was made by this transaction, so nobody else can want it.
    const std::uint32_t table = tables_.by_oid(seen.client.database, oid);
    if (table != Recording::unknown_table && table != TableNumbers::no_table &&
        noted.emplace(table, mode).second) {
      const std::string name = tables_.name_of(table);
      taker_among(seen.statements, [&](const Statement& one) {
        return one.form->names(name);
      }).locks.push_back({LockTarget::Kind::table, mode, table});
    }
  }
  for (const auto& lock : seen.held->advisory) {
    if (!std::ranges::binary_search(before->advisory, lock)) {
      taker_among(seen.statements, [](const Statement& one) { return one.form->calls("advisory"); })
          .locks.push_back({.kind = LockTarget::Kind::advisory,
                            .mode = lock.second,
                            .advisory_key = lock.first});
    }
  }
  for (const auto& lock : before->advisory) {
    if (!std::ranges::binary_search(seen.held->advisory, lock)) {
      seen.statements.back().freed.push_back(lock.first);
    }
  }
}

void Assembler::end_transaction(ClientState& client, bool commits) {
  if (!client.open.statements.empty()) {
    client.open.commits = commits;
    client.open.statements.shrink_to_fit();
    recording_.transactions.push_back(std::exchange(client.open, {}));
  }
}

}  // namespace unknot::tool
