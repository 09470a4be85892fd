#include "analysis/roles.hpp"

#include <algorithm>
#include <span>

#include "analysis/test_code.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

bool may_name(const NamedTable& name, const NamedTable& table) {
  return name.name == table.name && (name.schema.empty() || name.schema == table.schema);
}

/// It empties tables or switches their triggers before it locks anything else, and then at most
/// fills them again.
bool loads_or_cleans_up(std::span<const Statement* const> steps) {
  using Kind = SqlForm::Kind;
  bool has_begun = false;
  std::set<NamedTable> emptied;
  for (const Statement* step : steps) {
    const SqlForm& form = *step->form;
    const Kind kind = form.kind;
    if (kind == Kind::emptying) {
      emptied.insert(form.tables.begin(), form.tables.end());
    }
    has_begun = has_begun || kind == Kind::emptying || kind == Kind::housekeeping;
    const bool is_idle = kind <= Kind::read && !step->may_have_written;
    const bool fills = kind == Kind::insert ||
                       (kind == Kind::update && form.target && emptied.contains(*form.target));
    const bool fits = fills || kind == Kind::emptying || kind == Kind::housekeeping;
    if (!is_idle && (!has_begun || !fits)) {
      return false;
    }
  }
  return has_begun;
}

/// A migration that only changes data is known by the entry that its tool makes, in a table such as
/// schema_migrations or knex_migrations.
bool records_a_migration(const SqlForm& form) {
  return form.kind == SqlForm::Kind::insert && form.target &&
         lower_case(form.target->name).ends_with("migrations");
}

/// A lone DELETE, or in a test that is rolled back a lone UPDATE of several rows, sent through no
/// line of the application.
bool is_a_tests_own_change(const Unit& unit) {
  const Statement& first = *unit.steps.at(0);
  const bool is_alone = std::ranges::all_of(unit.steps, [&](const Statement* step) {
    return step == &first || step->form->is_control();
  });
  const bool updates_fixtures =
      first.form->kind == SqlForm::Kind::update && unit.moment.statement > 0 &&
      std::ranges::count(first.locks, LockTarget::Kind::row, &SeenLock::kind) > 1;
  return is_alone && (first.form->kind == SqlForm::Kind::erase || updates_fixtures) && first.site &&
         !first.site->stack.empty() &&
         std::ranges::all_of(first.site->stack,
                             [](const SharedLine& line) { return is_in_tests(*line); });
}

/// How many of its statements write, and how many of those are plain inserts.
std::pair<std::size_t, std::size_t> writes_and_inserts(const Unit& unit) {
  std::size_t writes = 0;
  std::size_t inserts = 0;
  for (const Statement* step : unit.steps) {
    const SqlForm& form = *step->form;
    writes += step->may_have_written && !form.is_control() ? 1U : 0U;
    inserts +=
        step->may_have_written && form.kind == SqlForm::Kind::insert && !form.upserts ? 1U : 0U;
  }
  return {writes, inserts};
}

}  // namespace

std::vector<std::set<NamedTable>> old_relations_in(const Recording& recording) {
  std::vector<std::set<NamedTable>> all;
  all.reserve(recording.databases.size());
  for (const RecordedDatabase& database : recording.databases) {
    all.push_back(database.old_relations);
  }
  for (const RecordedTransaction& transaction : recording.transactions) {
    for (const Statement& statement : transaction.statements) {
      if (statement.form->creates_table && statement.answer.sqlstate.empty()) {
        std::erase_if(all[recording.database_of(transaction)], [&](const NamedTable& table) {
          return may_name(statement.form->target.value(), table);
        });
      }
    }
  }
  return all;
}

bool is_old(const NamedTable& name, const std::set<NamedTable>& old_relations) {
  return std::ranges::any_of(old_relations,
                             [&](const NamedTable& table) { return may_name(name, table); });
}

Role role_of(const Unit& unit, const Workload& workload) {
  if (unit.transaction->is_under_trial) {
    return Role::migration;
  }
  const auto steps = std::span{unit.steps}.subspan(unit.inherited);
  // Among a test's own statements, such an update arranges its fixtures.
  const bool resets_table =
      unit.moment.statement > 0 && steps.size() <= 2 && steps.front()->form->updates_every_row;
  if (unit.transaction->application == "pg_restore" || resets_table || loads_or_cleans_up(steps) ||
      is_a_tests_own_change(unit)) {
    return Role::set_up;
  }
  const std::set<NamedTable>& old = workload.old_relations.at(unit.moment.database);
  bool defines = false;
  for (const Statement* step : steps) {
    if (step->form->kind != SqlForm::Kind::definition && !records_a_migration(*step->form)) {
      continue;
    }
    defines = true;
    const auto locks_old_table = [&](const SeenLock& lock) {
      return is_strong_table_lock(lock.mode) &&
             is_old(workload.recording->tables[lock.table].name, old);
    };
    if (std::ranges::any_of(step->locks, locks_old_table) ||
        std::ranges::any_of(step->form->tables,
                            [&](const NamedTable& table) { return is_old(table, old); })) {
      return Role::migration;
    }
  }
  return defines ? Role::set_up : Role::application;
}

void mark_installation(Workload& workload) {
  const auto is_in_a_test = [](const Unit& unit) {
    return std::ranges::any_of(
        unit.steps, [](const Statement* step) { return step->site && !step->site->test.empty(); });
  };
  const auto first_test = std::ranges::find_if(workload.units, is_in_a_test);
  if (first_test == workload.units.end()) {
    return;
  }
  std::set<std::size_t> unfinished;  // databases that get more tables later
  for (auto unit = std::make_reverse_iterator(first_test); unit != workload.units.rend(); ++unit) {
    if (std::ranges::any_of(unit->steps,
                            [](const Statement* step) { return step->form->creates_table; })) {
      unfinished.insert(unit->moment.database);
    }
    if (unit->role == Role::application && unfinished.contains(unit->moment.database)) {
      unit->role = Role::set_up;
    }
  }
}

void mark_seed_data(Workload& workload) {
  constexpr std::size_t fewest_other_writers = 10;
  std::set<std::size_t> fresh_databases;
  std::vector<bool> only_seeds(workload.templates.size(), true);
  std::size_t other_writers = 0;
  for (const Unit& unit : workload.units) {
    const auto [writes, inserts] = writes_and_inserts(unit);
    if (unit.role != Role::application) {
      fresh_databases.insert(unit.moment.database);
    } else if (writes > inserts ||
               (writes > 0 && (unit.moment.statement > 0 || !unit.transaction->commits))) {
      fresh_databases.erase(unit.moment.database);
    }
    const bool is_fresh = fresh_databases.contains(unit.moment.database);
    other_writers += !is_fresh && writes > 0 ? 1U : 0U;
    if (!is_fresh || writes != 1 || unit.role != Role::application) {
      only_seeds[unit.template_number] = false;
    }
  }
  for (Unit& unit : workload.units) {
    if (only_seeds[unit.template_number] && other_writers >= fewest_other_writers) {
      unit.role = Role::set_up;
    }
  }
}

}  // namespace unknot::tool
