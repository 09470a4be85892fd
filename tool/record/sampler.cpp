#include "record/sampler.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/core.h>

#include "footprint/ranks.hpp"
#include "record/roles.hpp"

namespace unknot::tool {
namespace {

using StepKind = SqlShape::Kind;

constexpr std::size_t locks_kept_at_each_end = 16;
constexpr std::size_t samples_per_variant = 32;
constexpr std::size_t variants_per_shape = 64;
constexpr std::size_t max_history_bytes = 96U << 20U;
constexpr std::size_t max_sample_bytes = 128U << 20U;

template <class Value>
void mix(std::size_t& hash, const Value& value) {
  hash = (hash * 1'099'511'628'211U) ^ std::hash<Value>{}(value);
}

std::size_t bytes_of(const Script& script) {
  std::size_t bytes = sizeof script;
  for (const auto& statement : script.statements) {
    bytes += sizeof(Statement) + statement->sql.size() + statement->outcome.copy_data.size() +
             (statement->outcome.uuids.size() * 80);
    for (const Parameter& parameter : statement->parameters) {
      bytes += sizeof parameter + parameter.value.value_or("").size();
    }
  }
  return bytes;
}

Script script_of(const WholeTransaction& whole, std::span<const SeenStep> steps) {
  Script script{.settings = whole.settings, .begin = whole.begin, .commits = whole.commits};
  for (const SeenStep& step : steps) {
    script.statements.push_back(step.statement);
  }
  return script;
}

/// A loop counts as one round of it.
std::size_t shape_of(const Script& script) {
  std::size_t hash = 0;
  std::unordered_set<std::string_view> seen;
  for (const auto& statement : script.statements) {
    if (seen.insert(statement->shape->text).second) {
      mix(hash, statement->shape->text);
    }
  }
  return hash;
}

/// Nobody else can lock the rows from `first_insert` on that the transaction made itself.
Footprint footprint_of(const SeenStep& step, std::uint64_t first_insert) {
  Footprint footprint{.locks = step.locks, .freed = step.freed};
  for (const SeenRow& seen : step.rows) {
    if (!seen.is_own || seen.row < first_insert) {
      footprint.locks.push_back({.kind = Lock::Kind::row,
                                 .table = seen.table->name,
                                 .id = std::to_string(seen.row),
                                 .mode = static_cast<int>(seen.mode),
                                 .ordinal = seen.row});
    }
  }
  keep_ends_of_bulk(footprint.locks);
  for (const KnownTable* table : step.inserted) {
    footprint.keyed.insert(table->name);
  }
  return footprint;
}

}  // namespace

void keep_ends_of_bulk(std::vector<Lock>& locks) {
  std::map<std::string, std::pair<std::size_t, std::size_t>> counts;  // passed, and in all
  for (const Lock& lock : locks) {
    counts[lock.table].second += lock.is_ordered() ? 1U : 0U;
  }
  std::vector<Lock> kept;
  for (Lock& lock : locks) {
    auto& [passed, all] = counts[lock.table];
    passed += lock.is_ordered() ? 1U : 0U;
    if (!lock.is_ordered() || passed <= locks_kept_at_each_end ||
        passed + locks_kept_at_each_end > all) {
      kept.push_back(std::move(lock));
    }
  }
  locks = std::move(kept);
}

StartingState Sampler::state_now(std::size_t timeline) {
  recording_.timelines.resize(std::max(recording_.timelines.size(), timeline + 1));
  const Timeline& line = recording_.timelines[timeline];
  return {.timeline = timeline, .history = line.history.size() + (line.is_cut ? 1 : 0)};
}

void Sampler::add(const WholeTransaction& whole) {
  const auto own_steps = std::span{whole.steps}.subspan(whole.inherited);
  const auto is_of_kind = [](StepKind kind) {
    return [kind](const SeenStep& step) { return step.shape().kind == kind; };
  };
  if (std::ranges::all_of(own_steps, is_of_kind(StepKind::setting))) {
    return;
  }
  const Script script = script_of(whole, own_steps);
  const bool is_wrapper =
      options_.savepoint_depth > 0 && !whole.begin.empty() &&
      (!whole.commits || std::ranges::any_of(own_steps, is_of_kind(StepKind::savepoint)));
  if (is_wrapper) {
    add_parts(whole, script);
  } else {
    add_part(whole, whole.steps, whole.end, whole.state);
  }
  if (std::ranges::any_of(own_steps, [](const SeenStep& step) {
        return step.may_write || step.shape().kind > StepKind::read;
      })) {
    add_to_history(whole.state.timeline, script);
  }
}

/// Outside the savepoints, each statement stands for itself, as it would with no wrapper.
void Sampler::add_parts(const WholeTransaction& whole, const Script& script) {
  StartingState state = whole.state;
  state.wrapper = std::make_shared<Script>(script);
  const auto steps = std::span{whole.steps}.subspan(whole.inherited);
  std::vector<std::string> savepoints;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const SqlShape& shape = steps[at].shape();
    const bool was_inside = savepoints.size() >= options_.savepoint_depth;
    const auto named =
        std::ranges::find(savepoints.rbegin(), savepoints.rend(), shape.savepoint).base();
    bool ends_part = false;
    if (shape.kind == StepKind::savepoint) {
      savepoints.push_back(shape.savepoint);
    } else if (!shape.savepoint.empty() && named != savepoints.begin()) {
      ends_part = std::cmp_less_equal(named - savepoints.begin(), options_.savepoint_depth);
      savepoints.erase(shape.kind == StepKind::release ? std::prev(named) : named,
                       savepoints.end());
    }
    if (was_inside && !ends_part) {
      continue;
    }
    if (was_inside || shape.savepoint.empty()) {
      add_part(whole, steps.subspan(state.wrapped, was_inside ? at - state.wrapped : 1), {}, state);
    }
    state.wrapped = at + 1;
  }
  add_part(whole, steps.subspan(state.wrapped), {}, state);
}

void Sampler::add_part(const WholeTransaction& whole, std::span<const SeenStep> steps,
                       const SeenStep& end, const StartingState& state) {
  if (steps.empty()) {
    return;
  }
  Sample sample{.script = script_of(whole, steps),
                .application = whole.application,
                .role = role_of(steps, tables_[state.timeline].in_use),
                .state = state,
                .is_blurred = whole.is_blurred};
  sample.script.commits = whole.commits || state.wrapper;
  note_tables(steps, sample);
  if (std::ranges::any_of(options_.ignore,
                          [&](const IgnoreRule& rule) { return rule.matches(sample); })) {
    ++recording_.ignored;
    return;
  }
  std::uint64_t first_insert = end.first_insert;
  for (const SeenStep& step : steps) {
    first_insert = std::min(first_insert, step.first_insert);
    sample.steps.push_back(footprint_of(step, first_insert));
  }
  sample.steps.push_back(footprint_of(end, first_insert));
  const Tables made = tables_made_by(steps);
  for (Footprint& step : sample.steps) {
    std::erase_if(step.locks, [&](const Lock& lock) { return made.contains(lock.table); });
  }
  sample.shape = shape_of(sample.script);
  ++recording_.transactions;
  keep(std::move(sample));
}

void Sampler::add_to_history(std::size_t timeline, const Script& script) {
  Timeline& line = recording_.timelines.at(timeline);
  history_bytes_ += bytes_of(script);
  line.is_cut = history_bytes_ > max_history_bytes;
  if (!line.is_cut) {
    line.history.push_back(script);
  }
}

void Sampler::note_earlier_state(const StatementWords& words, const TableUse& use, Sample& sample) {
  if (!words.has("on conflict")) {
    return;
  }
  // DO UPDATE has shown its locks on rows that exist, so only those that an upsert made matter.
  for (const auto& [table, state] : words.has("do nothing") ? use.last_inserts : use.last_upserts) {
    if (words.mentions(table)) {
      sample.earlier_state = state;
    }
  }
}

void Sampler::note_tables(std::span<const SeenStep> steps, Sample& sample) {
  TableUse& use = tables_[sample.state.timeline];
  const auto note = [&](const KnownTable* table) {
    if (recording_.tables.insert(table->name).second && table->is_unlogged) {
      recording_.gaps.insert(
          fmt::format("Row locks in the unlogged table {} cannot be seen.", table->name));
    }
  };
  for (const SeenStep& step : steps) {
    std::ranges::for_each(step.tables, note);
    for (const SeenRow& seen : step.rows) {
      note(seen.table);
    }
    for (const KnownTable* table : step.tables) {
      if (sample.role == Sample::Role::application) {
        use.in_use.insert(table->name);
      }
    }
    note_earlier_state(step.shape().words, use, sample);
  }
  for (const SeenStep& step : steps) {
    for (const KnownTable* table : step.inserted) {
      note(table);
      use.in_use.insert(table->name);
      use.last_inserts[table->name] = sample.state;
      if (step.shape().words.has("on conflict")) {
        use.last_upserts[table->name] = sample.state;
      }
    }
  }
}

void Sampler::keep(Sample sample) {
  ++recording_.runs_by_shape[sample.shape];
  const RowRanks ranks{sample.steps};
  std::size_t pattern = sample.shape;
  std::size_t contents = 0;
  for (const Footprint& step : sample.steps) {
    for (const Lock& lock : step.locks) {
      mix(pattern, lock.table);
      mix(pattern, lock.mode);
      mix(pattern, ranks.from_lowest(lock));
      mix(contents, lock.id);
    }
    mix(pattern, step.keyed.size());
  }
  for (const auto& statement : sample.script.statements) {
    // Its keys are in no lock that can be seen from outside.
    if (statement->shape->words.has("conflict")) {
      mix(contents, statement->sql);
      for (const Parameter& parameter : statement->parameters) {
        mix(contents, parameter.value);
      }
    }
  }

  if (!variants_by_pattern_.contains(pattern)) {
    if (++patterns_per_shape_[sample.shape] > variants_per_shape) {
      return;
    }
    if (sample_bytes_ > max_sample_bytes) {
      recording_.gaps.insert(
          "There were too many kinds of transaction to keep. Record less at a time.");
      recording_.is_unfinished = true;
      return;
    }
    variants_by_pattern_[pattern] = recording_.variants.size();
    recording_.variants.emplace_back();
  }
  Variant& variant = recording_.variants[variants_by_pattern_[pattern]];
  const std::size_t room = sample_bytes_ < max_sample_bytes / 2 ? samples_per_variant : 1;
  if (variant.samples.size() < room && variant.contents.insert(contents).second) {
    sample_bytes_ += bytes_of(sample.script);
    for (const Footprint& step : sample.steps) {
      sample_bytes_ += sizeof step + (step.locks.size() * sizeof(Lock));
    }
    variant.samples.push_back(std::move(sample));
  }
}

}  // namespace unknot::tool
