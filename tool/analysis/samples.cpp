#include "analysis/samples.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "analysis/cells.hpp"
#include "analysis/hash.hpp"
#include "recording/values.hpp"

namespace unknot::tool {
namespace {

constexpr int samples_per_feature = 2;

/// The order of its locks, and whether the rows of each table get newer or older.
void add_lock_features(const Unit& unit, const Recording& recording,
                       std::set<std::size_t>& features) {
  std::size_t previous = 0;
  std::map<std::string_view, std::pair<std::size_t, std::uint64_t>> last_rows;
  for (const Statement* step : unit.steps) {
    for (const SeenLock& lock : step->locks) {
      if (lock.kind == LockTarget::Kind::table && !is_strong_table_lock(lock.mode)) {
        continue;
      }
      const std::string_view table = recording.tables[lock.table].name.name;
      const std::size_t place = hash_of(step->form->hash, table, name_of(lock.mode));
      features.insert(hash_of(std::exchange(previous, place), place));
      auto& [last_place, last_row] = last_rows[table];
      features.insert(hash_of(last_place, place, last_row < lock.row, last_row == lock.row));
      last_place = place;
      last_row = lock.row;
    }
  }
}

std::string_view subject_of(const SqlForm& form) {
  if (form.target) {
    return form.target->name;
  }
  return form.tables.empty() ? form.reduced : form.tables.front().name;
}

/// The same for the literals that stand for one column or argument. Empty if it cannot be a key.
std::optional<std::size_t> series_of(const SqlForm& form, std::size_t number) {
  const Slot& slot = form.slots[number];
  const bool is_argument = slot.use == Slot::Use::other && form.tables.empty();
  const bool is_new_key = slot.use == Slot::Use::stores && form.kind == SqlForm::Kind::insert;
  if (slot.use != Slot::Use::picks && !is_argument && !is_new_key) {
    return std::nullopt;
  }
  const std::size_t position = is_argument ? number : slot.position;
  return hash_of(subject_of(form), slot.column, slot.column.empty() ? position : 0);
}

/// Keys need not grow with the age of their rows, and an advisory key has no row.
void add_value_features(const Unit& unit, std::set<std::size_t>& features) {
  std::map<std::string_view, std::size_t> uses;
  for (const Statement* step : unit.steps) {
    uses[subject_of(*step->form)] += step->may_have_written ? 1U + (step->locks.size() / 3) : 0U;
  }
  std::map<std::size_t, std::string> last_values;
  for (const Statement* step : unit.steps) {
    const SqlForm& form = *step->form;
    if (!step->may_have_written || (uses[subject_of(form)] < 2 && !form.upserts)) {
      continue;
    }
    const std::vector<Value> values = values_of(*step, literals_in(*step->sql));
    for (std::size_t number = 0; number < std::min(values.size(), form.slots.size()); ++number) {
      const auto series = series_of(form, number);
      if (!values[number] || !series) {
        continue;
      }
      const auto [last, is_first] = last_values.try_emplace(*series, *values[number]);
      if (!is_first && last->second != *values[number]) {
        const auto rises = [&, before = last](Collation collation) {
          return compare_values(before->second, *values[number], true, collation) < 0;
        };
        features.insert(hash_of(*series, rises(Collation::bytes), rises(Collation::dictionary)));
        last->second = *values[number];
      }
    }
  }
}

bool found_keys_taken(const Statement& statement) {
  const auto count = [&](LockTarget::Kind kind) {
    return std::ranges::count(statement.locks, kind, &SeenLock::kind);
  };
  if (statement.form->upserts) {
    return count(LockTarget::Kind::unique_key) <
           std::max<std::ptrdiff_t>(1, count(LockTarget::Kind::row));
  }
  return statement.form->kind == SqlForm::Kind::insert && row_count_of(statement.answer) == 0;
}

/// Those that it keeps other writers from.
std::set<std::pair<std::uint32_t, std::uint64_t>> rows_locked_by(const Statement& statement) {
  std::set<std::pair<std::uint32_t, std::uint64_t>> rows;
  for (const SeenLock& lock : statement.locks) {
    if (lock.kind == LockTarget::Kind::row && lock.mode != LockMode{RowLock::key_share}) {
      rows.emplace(lock.table, lock.row);
    }
  }
  return rows;
}

class SampleChooser {
 public:
  explicit SampleChooser(const Workload& workload)
      : workload_(workload), recording_(*workload.recording) {
    for (const Unit& unit : workload.units) {
      note_strong_locks(unit);
    }
  }

  std::vector<Sample> choose() {
    for (const Unit& unit : workload_.units) {
      if (may_hold_and_wait(unit) && is_novel(unit)) {
        samples_.push_back({&unit, unit.moment});
        add_second_look(unit);
      }
      note_writes(unit);
    }
    std::ranges::stable_sort(samples_, {}, &Sample::moment);
    return std::move(samples_);
  }

 private:
  void note_strong_locks(const Unit& unit) {
    for (const Statement* step : unit.role == Role::set_up ? Statements{} : unit.steps) {
      for (const SeenLock& lock : step->locks) {
        if (is_strong_table_lock(lock.mode)) {
          strongly_locked_.insert(recording_.tables[lock.table].name.name);
        }
      }
    }
    has_migration_ = has_migration_ || unit.role == Role::migration;
  }

  /// Inside a wrapper, a lock that an earlier unit took is not seen again.
  [[nodiscard]] bool may_hold_and_wait(const Unit& unit) const {
    std::size_t locks = 0;
    for (const Statement* step : unit.steps) {
      const SqlForm& form = *step->form;
      const bool may_be_shut_out =
          has_migration_ || std::ranges::any_of(form.tables, [&](const NamedTable& table) {
            return strongly_locked_.contains(table.name);
          });
      const bool is_opaque = form.kind == SqlForm::Kind::read || form.kind > SqlForm::Kind::erase ||
                             form.upserts || unit.moment.statement > 0;
      const auto seen = static_cast<std::size_t>(std::ranges::count_if(
          step->locks, [&](const SeenLock& lock) { return lock.kind != LockTarget::Kind::table; }));
      const bool defers = std::ranges::any_of(step->locks, [&](const SeenLock& lock) {
        return recording_.tables[lock.table].has_deferred_trigger;
      });
      locks += std::max<std::size_t>(seen, step->may_have_written ? 1 : 0);
      const bool reads_users_tables =
          !form.tables.empty() && !form.tables.front().name.starts_with("pg_");
      locks += (step->may_have_written && is_opaque) || defers ? 1U : 0U;
      locks += may_be_shut_out && reads_users_tables ? 2U : 0U;
    }
    return locks > 1;
  }

  bool is_novel(const Unit& unit) {
    std::set<std::size_t> features{0};
    if (unit.role != Role::set_up) {
      add_lock_features(unit, recording_, features);
      add_value_features(unit, features);
    }
    const int wanted = unit.role == Role::set_up ? 1 : samples_per_feature;
    const auto count_of = [&](std::size_t feature) -> int& {
      return counts_[hash_of(unit.template_number, feature, 1)];
    };
    const bool has_new_guard = unit.role != Role::set_up && starts_on_other_row(unit);
    if (!has_new_guard &&
        std::ranges::all_of(features, [&](std::size_t one) { return count_of(one) >= wanted; })) {
      return false;
    }
    for (const std::size_t feature : features) {
      ++count_of(feature);
    }
    return true;
  }

  /// Runs that all begin on one row keep each other out, so one that begins on another is needed.
  bool starts_on_other_row(const Unit& unit) {
    for (const Statement* step : unit.steps) {
      if (const auto rows = rows_locked_by(*step); !rows.empty()) {
        std::set<std::uint64_t>& seen = first_rows_[unit.template_number];
        return seen.size() < 2 && seen.insert(rows.begin()->second).second;
      }
    }
    return false;
  }

  /// An insert of keys that exist locks little or nothing, and so does work on what is gone.
  void add_second_look(const Unit& unit) {
    const Unit* earlier = nullptr;
    for (const Statement* step : unit.role == Role::set_up ? Statements{} : unit.steps) {
      const SqlForm& form = *step->form;
      const std::string table = form.target.value_or(NamedTable{}).name;
      if (const auto inserter = last_inserters_.find(table);
          found_keys_taken(*step) && inserter != last_inserters_.end()) {
        earlier = inserter->second;
      } else if (earlier == nullptr && last_writer_ != nullptr &&
                 (follows_removal(table) || follows_move(unit, *step))) {
        earlier = last_writer_;
      }
    }
    if (earlier != nullptr && earlier->moment.database == unit.moment.database) {
      samples_.push_back({&unit, earlier->moment});
    }
  }

  [[nodiscard]] bool follows_removal(const std::string& table) const {
    if (last_writer_->role != Role::application) {
      return last_writer_->role == Role::migration;
    }
    return std::ranges::any_of(last_writer_->steps, [&](const Statement* step) {
      return step->form->kind == SqlForm::Kind::erase && step->form->names(table);
    });
  }

  /// An update moves rows, and a scan then meets them in the order of that update.
  [[nodiscard]] bool follows_move(const Unit& unit, const Statement& step) const {
    const auto rows = rows_locked_by(step);
    std::size_t moved = 0;
    for (const Statement* earlier : rows.size() > 1 ? last_writer_->steps : Statements{}) {
      for (const auto& row : rows_locked_by(*earlier)) {
        moved += rows.count(row);
      }
    }
    return moved > 1 && last_writer_->template_number != unit.template_number;
  }

  void note_writes(const Unit& unit) {
    for (const Statement* step : unit.steps) {
      last_writer_ = step->may_have_written ? &unit : last_writer_;
      for (const SeenLock& lock : step->locks) {
        if (lock.kind == LockTarget::Kind::unique_key) {
          last_inserters_[recording_.tables[lock.table].name.name] = &unit;
        }
      }
    }
  }

  const Workload& workload_;
  const Recording& recording_;
  std::set<std::string> strongly_locked_;
  bool has_migration_ = false;
  std::unordered_map<std::size_t, int> counts_;
  std::map<std::size_t, std::set<std::uint64_t>> first_rows_;  // by template
  std::map<std::string, const Unit*> last_inserters_;
  const Unit* last_writer_ = nullptr;
  std::vector<Sample> samples_;
};

}  // namespace

std::vector<Sample> choose_samples(const Workload& workload) {
  return SampleChooser{workload}.choose();
}

}  // namespace unknot::tool
