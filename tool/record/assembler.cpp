#include "record/assembler.hpp"

#include <algorithm>

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

using ShapeKind = SqlShape::Kind;

constexpr std::size_t max_session_settings = 200;
constexpr std::size_t max_statements_per_transaction = 200'000;

bool ends_transaction(const SeenStep& step) {
  return step.shape().kind == ShapeKind::commit || step.shape().kind == ShapeKind::rollback;
}

std::vector<std::string_view> statements_of(const Request& request) {
  const std::string_view sql = request.sql;
  const std::string_view bare = sql.substr(0, sql.find_last_not_of("; \t\r\n") + 1);
  if (!request.is_script || bare.find(';') == std::string_view::npos) {
    return {bare};
  }
  const std::vector<std::string_view> parts = split_statements(scan_sql(sql).tokens);
  // A lone statement keeps its comments, which may hold tags.
  return parts.size() > 1 ? parts : std::vector{sql};
}

void note_setting(const std::shared_ptr<const Statement>& setting, const Statements& first,
                  std::shared_ptr<const Statements>& current) {
  const SqlShape& shape = *setting->shape;
  if (shape.words.starts({"discard all", "reset all"})) {
    current = std::make_shared<Statements>(first);
    return;
  }
  auto changed = std::make_shared<Statements>(*current);
  std::erase_if(*changed, [&](const auto& earlier) {
    return earlier->sql == setting->sql ||
           (shape.words.starts({"set"}) && earlier->shape->text == shape.text);
  });
  if (changed->size() < max_session_settings) {
    changed->push_back(setting);
  }
  current = std::move(changed);
}

}  // namespace

void Assembler::add(const std::vector<HeapChange>& changes, std::vector<Observation> observations,
                    std::int64_t horizon) {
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
  ClientState& client = state_of(seen);
  std::vector<SeenStep> steps = steps_of(seen.exchange);
  if (!steps.empty()) {
    place_rows(claim_rows(seen, client, steps), client, steps);
    place_locks(seen, client, steps);
  }
  const bool is_blurred = std::ranges::count_if(steps, [](const SeenStep& step) {
                            return step.shape().kind != ShapeKind::begin;
                          }) > 1;
  for (SeenStep& step : steps) {
    add_step(seen, client, std::move(step), is_blurred);
  }

  const auto& outcomes = seen.exchange.outcomes;
  client.is_in_block = !seen.exchange.is_idle;
  if (seen.exchange.is_idle) {
    const bool failed = !outcomes.empty() && !outcomes.back().sqlstate.empty();
    end_transaction(client, {}, !failed && !seen.is_farewell);
    for (const std::uint32_t xid : std::exchange(client.xids, {})) {
      owned_xids_.erase(xid);
    }
  }
  if (seen.is_farewell) {
    clients_.erase(seen.client);
  }
}

Assembler::ClientState& Assembler::state_of(const Observation& seen) {
  ClientState& client = clients_[seen.client];
  if (!client.settings) {
    Statements settings;
    for (const std::string& sql : seen.client->settings) {
      settings.push_back(
          std::make_shared<Statement>(Statement{.sql = sql, .shape = shapes_.shape_of(sql)}));
    }
    client.settings = client.first_settings = std::make_shared<Statements>(std::move(settings));
  }
  return client;
}

/// The statements that ran. Those after an error have no outcome.
std::vector<SeenStep> Assembler::steps_of(Exchange& exchange) {
  std::vector<SeenStep> steps;
  auto outcome = exchange.outcomes.begin();
  for (Request& request : exchange.requests) {
    for (const std::string_view sql : statements_of(request)) {
      if (outcome == exchange.outcomes.end()) {
        return steps;
      }
      Statement statement{std::string{sql},
                          std::exchange(request.parameters, {}),
                          {.tag = outcome->tag,
                           .sqlstate = outcome->sqlstate,
                           .copy_data = std::move(outcome->copy_data),
                           .copy_is_cut = outcome->copy_is_cut},
                          shapes_.shape_of(sql)};
      if (statement.shape->kind != ShapeKind::read || statement.shape->words.has_part("uuid") ||
          statement.shape->words.has("insert")) {
        statement.outcome.uuids = std::move(outcome->uuids);
      }
      ++outcome;
      if (!statement.shape->text.empty()) {
        steps.push_back({.statement = std::make_shared<Statement>(std::move(statement))});
      }
    }
  }
  return steps;
}

/// pg_locks shows the ids of open transactions. One that began and ended within the exchange is
/// known only by when it wrote, and if others were busy too, by the table that it wrote first.
std::vector<RowEvent> Assembler::claim_rows(const Observation& seen, ClientState& client,
                                            std::vector<SeenStep>& steps) {
  const auto own = [&](std::uint32_t xid) {
    if (std::ranges::count(client.xids, xid) == 0) {
      client.xids.push_back(xid);
    }
  };
  std::ranges::for_each(seen.xids, own);
  const bool is_whole = seen.exchange.is_idle && (!client.is_in_block || steps.size() > 1);
  bool has_guessed = false;
  for (const RowEvent& first : rows_.within(seen.start, seen.end)) {
    if (first.database != seen.client->database || owned_xids_.contains(first.xid)) {
      continue;
    }
    const KnownTable* table = catalog_.by_file_node(first.database, first.file_node);
    const bool is_likely =
        is_whole && !has_guessed && table != nullptr &&
        std::ranges::any_of(steps, [&](const SeenStep& step) {
          return step.shape().words.mentions(table->name) &&
                 (step.shape().kind != ShapeKind::read || step.shape().words.has("for"));
        });
    if (seen.was_alone || is_likely) {
      own(first.xid);
      has_guessed = true;
    }
    steps.front().may_write = steps.front().may_write || seen.was_alone || is_whole;
  }

  std::vector<RowEvent> events;
  for (const std::uint32_t xid : client.xids) {
    std::ranges::move(rows_.take(xid, seen.end), std::back_inserter(events));
  }
  std::ranges::sort(events, {}, &RowEvent::position);
  return events;
}

/// Among several statements, a row goes to the next one that names its table.
void Assembler::place_rows(const std::vector<RowEvent>& events, const ClientState& client,
                           std::vector<SeenStep>& steps) {
  auto step = std::ranges::find_if(steps.begin(), std::prev(steps.end()), [](const SeenStep& one) {
    return one.shape().kind != ShapeKind::begin;
  });
  std::uint32_t xid = events.empty() ? 0 : events.front().xid;
  for (const RowEvent& event : events) {
    const KnownTable* table = catalog_.by_file_node(event.database, event.file_node);
    step->may_write = true;
    if (table == nullptr || table->name.empty()) {
      continue;
    }
    if (steps.size() > 1) {
      const auto end = std::find_if(step, steps.end(), ends_transaction);
      const bool is_next = std::exchange(xid, event.xid) != event.xid && steps.end() - end > 1;
      step = is_next ? std::next(end) : step;
      const auto naming = std::find_if(step, steps.end(), [&](const SeenStep& one) {
        return ends_transaction(one) || one.shape().words.mentions(table->name);
      });
      step = naming != steps.end() && !ends_transaction(*naming) ? naming : step;
    }
    step->may_write = true;
    if (event.is_insert) {
      step->first_insert = std::min(step->first_insert, event.row);
      step->inserted.insert(table);
    } else {
      // A row that several transactions share shows only the strongest of their modes.
      const bool is_check = event.mode_is_ceiling && !step->shape().words.mentions(table->name);
      step->rows.push_back({table, event.row, is_check ? RowLock::key_share : event.mode,
                            std::ranges::count(client.xids, event.maker) > 0});
    }
  }
}

void Assembler::place_locks(const Observation& seen, ClientState& client,
                            std::vector<SeenStep>& steps) {
  if (!seen.has_locks) {
    return;
  }
  std::set<std::pair<LockIdentity, int>> held;
  const auto note = [&](const Lock& lock, const KnownTable* table) {
    if (!held.emplace(lock.identity(), lock.mode).second ||
        client.held.contains({lock.identity(), lock.mode})) {
      return;
    }
    const auto naming =
        std::ranges::find_if(steps.rbegin(), steps.rend(), [&](const SeenStep& step) {
          const StatementWords& words = step.shape().words;
          return table != nullptr ? words.mentions(table->name) : words.has_part("advisory");
        });
    SeenStep& step = naming != steps.rend() ? *naming : steps.back();
    step.locks.push_back(lock);
    if (table != nullptr) {
      step.tables.insert(table);
    }
  };
  std::pair<const KnownTable*, TableLock> previous;  // a table's indexes tend to follow it
  for (const auto& [oid, mode] : seen.relation_locks) {
    const KnownTable* table = catalog_.by_oid(seen.client->database, oid);
    const bool is_repeat = std::exchange(previous, {table, mode}) == std::pair{table, mode};
    if (table == nullptr) {
      client.made.insert(oid);
    } else if (!is_repeat && !table->name.empty() && !client.made.contains(oid)) {
      note({.table = table->name, .mode = static_cast<int>(mode)}, table);
    }
  }
  for (const Lock& lock : seen.advisory_locks) {
    note(lock, nullptr);
  }
  for (const auto& lock : client.held) {
    if (std::get<Lock::Kind>(lock.first) == Lock::Kind::advisory && !held.contains(lock)) {
      steps.back().freed.push_back(lock.first);
    }
  }
  client.held = std::move(held);
}

void Assembler::add_step(const Observation& seen, ClientState& client, SeenStep step,
                         bool is_blurred) {
  const Statement& statement = *step.statement;
  if (!client.open) {
    client.open = {.settings = client.settings,
                   .begin = client.is_in_block ? "BEGIN" : "",
                   .steps = client.session_locks,
                   .inherited = client.session_locks.size(),
                   .state = sampler_.state_now(seen.client->timeline)};
  }
  WholeTransaction& open = *client.open;
  open.application = seen.exchange.application;
  open.is_blurred = open.is_blurred || is_blurred;
  const ShapeKind kind = statement.shape->kind;
  if (kind == ShapeKind::setting && statement.outcome.sqlstate.empty()) {
    note_setting(step.statement, *client.first_settings, client.settings);
  }
  if (kind == ShapeKind::begin) {
    open.begin = statement.sql;
  } else if (ends_transaction(step)) {
    const bool commits = statement.outcome.tag != "ROLLBACK" && statement.outcome.sqlstate.empty();
    client.is_in_block = false;
    end_transaction(client, std::move(step), commits);
  } else if (open.steps.size() < max_statements_per_transaction) {
    open.steps.push_back(std::move(step));
  } else {
    recording_.gaps.insert("A transaction's statements after its first 200,000 were left out.");
  }
}

void Assembler::end_transaction(ClientState& client, SeenStep end, bool commits) {
  if (!client.open) {
    return;
  }
  WholeTransaction whole = *std::exchange(client.open, std::nullopt);
  client.made.clear();
  client.session_locks.clear();
  for (const SeenStep& step : whole.steps) {
    SeenStep lasting{.statement = step.statement};
    std::ranges::copy_if(step.locks, std::back_inserter(lasting.locks), [&](const Lock& lock) {
      return lock.kind == Lock::Kind::advisory &&
             client.held.contains({lock.identity(), lock.mode});
    });
    if (!lasting.locks.empty() && client.session_locks.size() < max_session_settings) {
      client.session_locks.push_back(std::move(lasting));
    }
  }
  whole.end = std::move(end);
  whole.commits = commits;
  sampler_.add(whole);
}

}  // namespace unknot::tool
