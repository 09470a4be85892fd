#include "race/rivals.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/hash.hpp"
#include "race/signs.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_hosts_of_a_trait = 3;
// Anything longer is a batch job, or many requests, and is raced only against itself.
constexpr std::size_t most_statements_with_rivals = 500;
constexpr std::size_t most_in_a_whole_test_with_rivals = 20;
constexpr std::size_t most_other_rivals = 3;
// An UPDATE that gives this many columns a value may be saving a whole row.
constexpr std::size_t fewest_columns_of_a_save = 2;

using ColumnName = std::pair<std::string, std::string>;  // with its table

/// What a request reads and writes, going by its text.
struct Outline {
  std::set<std::string> written{};
  std::set<ColumnName> updated{};
  std::set<std::string> read{};   ///< before its last write
  std::set<std::string> asked{};  ///< those of which it wants few columns, or only a count
  std::set<ColumnName> saved{};   ///< in a table that it has read, with other columns
  bool writes_what_it_read = false;
};

bool is_narrow(const Statement& read) {
  return !read.answer.columns || read.answer.columns->size() <= 3;
}

void add_write(const Statement& statement, Outline& outline) {
  const SqlForm& form = *statement.form;
  const std::string table = form.target ? form.target->name : "";
  const bool updates = form.kind == SqlForm::Kind::update || form.upserts;
  for (const std::string& column : updates ? form.assigned : std::set<std::string>{}) {
    outline.updated.emplace(table, column);
    if (outline.read.contains(table) && form.assigned.size() >= fewest_columns_of_a_save &&
        !form.computed.contains(column) && !column.ends_with("_at") && !column.ends_with("At")) {
      outline.saved.emplace(table, column);
    }
  }
  outline.writes_what_it_read =
      outline.writes_what_it_read || form.has_subquery || !form.target ||
      (form.kind == SqlForm::Kind::insert && outline.asked.contains(table));
}

void add_query(const Statement& statement, bool is_deliberate, Outline& outline) {
  for (const NamedTable& table : statement.form->tables) {
    outline.read.insert(table.name);
    outline.writes_what_it_read =
        outline.writes_what_it_read || outline.written.contains(table.name);
    if (is_deliberate || is_narrow(statement)) {
      outline.asked.insert(table.name);
    }
  }
}

Outline outline_of(const Request& request, const Recording& recording) {
  constexpr std::size_t most_statements_of_a_short_request = 6;
  Outline outline{tables_written_by(request, recording)};
  Statements statements = request.statements();
  while (!is_a_write(*statements.back())) {
    statements.pop_back();
  }
  for (const Statement* statement : statements) {
    const SqlForm& form = *statement->form;
    if (is_a_write(*statement)) {
      add_write(*statement, outline);
    }
    if (!is_a_write(*statement) || form.has_subquery) {
      add_query(*statement, statements.size() <= most_statements_of_a_short_request, outline);
    } else if (form.target &&
               (form.kind == SqlForm::Kind::erase || row_count_of(statement->answer) == 0)) {
      outline.asked.insert(form.target->name);  // an INSERT may rely on what it did not find
    }
  }
  return outline;
}

template <class Item>
bool have_one_in_common(const std::set<Item>& some, const std::set<Item>& others) {
  return std::ranges::any_of(some, [&](const Item& one) { return others.contains(one); });
}

/// Unless each can affect the other, every order of the two is as good as a serial one.
bool may_upset(const Outline& guest, const Outline& host) {
  const bool is_affected = have_one_in_common(host.written, guest.read) ||
                           have_one_in_common(host.updated, guest.updated);
  return have_one_in_common(host.saved, guest.updated) ||
         (have_one_in_common(host.asked, guest.written) && is_affected);
}

/// Whether it takes more than half of an amount that it has read, so that a second would run out.
bool takes_most_of(const Statement& write, const Statement& read) {
  if (write.form->computed.empty() || row_count_of(read.answer) != 1 || read.answer.cells.empty()) {
    return false;
  }
  const std::vector<Value> values = values_of(write, literals_in(*write.sql));
  const AnswerRow row = rows_of(read.answer).at(0);
  for (std::size_t column = 0; column < row.size(); ++column) {
    // An ORM may put the table's name before the column's.
    const bool is_changed = std::ranges::any_of(write.form->computed, [&](const std::string& name) {
      return read.answer.columns->at(column).name.ends_with(name);
    });
    for (std::size_t at = 0; is_changed && at < std::min(values.size(), write.form->slots.size());
         ++at) {
      const Decimal term = number_in(values[at]).value_or(0);
      if (write.form->slots[at].use == Slot::Use::ignored &&
          std::max(term + term, -term - term) > number_in(row[column]).value_or(0)) {
        return true;
      }
    }
  }
  return false;
}

std::set<std::size_t> traits_of(const Request& request) {
  const std::size_t protection = protection_of(request);
  std::set<std::size_t> traits;
  std::map<std::size_t, const Statement*> reads;
  for (const Statement* statement : request.statements()) {
    const SqlForm& form = *statement->form;
    const Answer& answer = statement->answer;
    const std::size_t own = hash_of(form.hash, row_count_of(answer) == 0, form.computed.size(),
                                    answer.columns ? answer.columns->size() : 0);
    if (!is_a_write(*statement)) {
      reads[own] = statement;
      continue;
    }
    traits.insert(hash_of(protection, own));
    for (const auto& [hash, read] : reads) {
      if (form.target && read->form->names(form.target->name)) {
        traits.insert(hash_of(protection, own, hash, takes_most_of(*statement, *read)));
      } else if (!read->form->tables.empty() && is_narrow(*read)) {
        traits.insert(hash_of(protection, hash));
      }
    }
  }
  return traits;
}

bool send_the_same(const Request& one, const Request& other) {
  return std::ranges::equal(one.statements(), other.statements(),
                            [](const Statement* first, const Statement* second) {
                              return sql_with_values(*first) == sql_with_values(*second);
                            });
}

struct RequestKind {
  Outline outline;
  std::vector<const Request*> runs;
};

bool can_have_rivals(const Request& request) {
  return request.statements().size() <= (request.units.front()->is_whole_test
                                             ? most_in_a_whole_test_with_rivals
                                             : most_statements_with_rivals);
}

/// The first after the host, or else the last before it.
const Request* nearest_to(const Request& host, const std::vector<const Request*>& runs) {
  const auto after = std::ranges::upper_bound(runs, &host);
  if (after != runs.end()) {
    return *after;
  }
  const auto before = std::ranges::lower_bound(runs, &host);
  return before != runs.begin() ? *std::prev(before) : nullptr;
}

std::vector<const Request*> other_rivals_of(const Request& host, const Outline& outline,
                                            const std::map<std::size_t, RequestKind>& kinds) {
  std::vector<const Request*> rivals;
  for (const auto& [hash, kind] : kinds) {
    const Request* run = may_upset(kind.outline, outline) ? nearest_to(host, kind.runs) : nullptr;
    if (run != nullptr && can_have_rivals(host) && can_have_rivals(*run) &&
        !(run->id == host.id && send_the_same(host, *run))) {
      rivals.push_back(run);
    }
  }
  std::ranges::sort(rivals, {}, [&](const Request* run) {
    return std::tuple{run->is_guess, std::abs(run - &host), run};
  });
  rivals.resize(std::min(rivals.size(), most_other_rivals));
  return rivals;
}

}  // namespace

std::vector<Heat> heats_among(const std::vector<Request>& requests, const Recording& recording) {
  std::map<std::size_t, RequestKind> kinds;
  std::vector<std::set<std::size_t>> traits;
  traits.reserve(requests.size());
  for (const Request& request : requests) {
    std::size_t hash = 0;
    for (const std::size_t trait : traits.emplace_back(traits_of(request))) {
      hash = hash_of(hash, trait);
    }
    RequestKind& kind = kinds[hash];
    kind.outline = kind.runs.empty() ? outline_of(request, recording) : std::move(kind.outline);
    kind.runs.push_back(&request);
  }
  // In a long request, an answer that has no bearing on a race can hide it.
  std::vector<std::tuple<bool, std::size_t, const Request*>> shortest_first;
  shortest_first.reserve(requests.size());
  for (const Request& request : requests) {
    shortest_first.emplace_back(request.is_guess, request.statements().size(), &request);
  }
  std::ranges::sort(shortest_first);
  std::map<std::size_t, std::vector<const Request*>> hosts;  // by trait
  std::vector<Heat> heats;
  for (const auto& [is_guess, length, request] : shortest_first) {
    Heat heat{.host = request, .is_reserve = true};
    for (const std::size_t trait : traits[static_cast<std::size_t>(request - requests.data())]) {
      std::vector<const Request*>& chosen = hosts[trait];
      if (chosen.empty() || (chosen.size() < most_hosts_of_a_trait && chosen.back() < request)) {
        heat.is_reserve = heat.is_reserve && !chosen.empty();
        heat.traits.insert(trait);
        chosen.push_back(request);
      }
    }
    if (!heat.traits.empty()) {
      const Outline outline = outline_of(*request, recording);
      heat.writes_what_it_reads = outline.writes_what_it_read;
      heat.rivals = other_rivals_of(*request, outline, kinds);
      heats.push_back(std::move(heat));
    }
  }
  std::ranges::sort(heats, {}, &Heat::host);
  return heats;
}

std::size_t protection_of(const Request& request) {
  std::set<std::string> measures;
  for (const Statement* statement : request.statements()) {
    const SqlForm& form = *statement->form;
    if (form.kind == SqlForm::Kind::locking_read || form.is_table_lock || form.calls("advisory")) {
      measures.insert(form.reduced);
    } else if (form.name == "TRANSACTION") {
      measures.insert(*statement->sql);
    }
  }
  // A lock counts for more in a request that is one transaction.
  if (!measures.empty() && request.units.size() == 1) {
    measures.insert("one transaction");
  }
  for (const Unit* unit : request.units) {
    if (unit->begin != nullptr && raises_isolation(*unit->begin->sql)) {
      measures.insert(*unit->begin->sql);
    }
  }
  return hash_of(fmt::format("{}", fmt::join(measures, "\n")));
}

std::set<std::string> tables_written_by(const Request& request, const Recording& recording) {
  std::set<std::string> tables;
  for (const Statement* statement : request.statements()) {
    if (!is_a_write(*statement)) {
      continue;
    }
    if (statement->form->target) {
      tables.insert(statement->form->target->name);
    }
    for (const SeenLock& lock : statement->locks) {
      if (lock.kind == LockTarget::Kind::unique_key ||
          (lock.kind == LockTarget::Kind::row && lock.mode != LockMode{RowLock::key_share})) {
        tables.insert(recording.tables[lock.table].name.name);
      }
    }
  }
  return tables;
}

}  // namespace unknot::tool
