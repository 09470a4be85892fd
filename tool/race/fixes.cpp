#include "race/fixes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

using FixKind = RaceFix::Kind;
using SqlEdit = std::function<Rewrite(std::string_view)>;

constexpr std::size_t most_steps_checked_in_full = 10;
constexpr const char* index_of_a_fix = "unknot_trial_index";

std::vector<FixKind> fixes_to_try(RaceKind kind, LockFault fault) {
  if (fault == LockFault::freed_early) {
    return {FixKind::advisory_lock, FixKind::serializable};
  }
  static const std::map<RaceKind, std::vector<FixKind>> particular{
      {RaceKind::lost_update, {FixKind::arithmetic}},
      {RaceKind::overwrite, {FixKind::fewer_columns}},
      {RaceKind::check_then_act, {FixKind::guard}},
      {RaceKind::duplicate, {FixKind::unique_index}},
      {RaceKind::next_number, {FixKind::unique_index}},
      {RaceKind::double_claim, {FixKind::skip_locked, FixKind::guard}}};
  std::vector<FixKind> kinds =
      particular.contains(kind) ? particular.at(kind) : std::vector<FixKind>{};
  kinds.insert(kinds.end(), {FixKind::row_lock, FixKind::advisory_lock, FixKind::serializable});
  return kinds;
}

std::string sql_name_of(const Relation& table) {
  return table.schema == "public" ? table.sql.substr(table.sql.find('.') + 1) : table.sql;
}

/// One request with one kind of fix. Steps keep their numbers until it is finished.
class Mender {
 public:
  /// `sign` is the request's own, if it has one. `cause` may be its rival's.
  Mender(const Catalog& catalog, const Contest& contest, std::size_t lane, const Sign* sign,
         const Sign& cause)
      : catalog_(catalog),
        solo_(contest.solo(lane)),
        sign_(sign),
        cause_(cause),
        racer_(*solo_.racer) {
    for (std::size_t step = 0; step < racer_.steps.size(); ++step) {
      racer_.steps[step].name = name_of_step(contest.racers(), lane, step);
    }
  }

  /// Returns whether the fix can be made.
  bool apply(FixKind kind) {
    switch (kind) {
      case FixKind::arithmetic:
        return sign_ == nullptr || leave_sums_to_the_server();
      case FixKind::fewer_columns:
        return sign_ == nullptr || write_only_changes();
      case FixKind::guard:
        return sign_ == nullptr || repeat_the_check();
      case FixKind::row_lock:
        return sign_ == nullptr || lock_what_it_reads() || lock_what_it_updates() ||
               lock_the_parent();
      case FixKind::skip_locked:
        return sign_ == nullptr || skip_what_is_taken();
      case FixKind::advisory_lock:
        return take_an_advisory_lock();
      case FixKind::serializable:
        return run_serializably();
      case FixKind::unique_index:
        break;
    }
    return true;
  }

  Racer finish(RaceFix& fix) {
    fix.changes.insert(fix.changes.end(), changes_.begin(), changes_.end());
    fix.adds_transaction = fix.adds_transaction || (needs_block_ && !is_one_block());
    std::vector<RaceStep> steps;
    for (std::size_t at = 0; at < racer_.steps.size(); ++at) {
      if (inserted_ && inserted_->first == at) {
        steps.push_back(step_for("lock", inserted_->second));
      }
      const SqlForm::Kind kind = racer_.steps[at].form->kind;
      if (!begins_anew() || (kind != SqlForm::Kind::begin && kind != SqlForm::Kind::commit)) {
        steps.push_back(racer_.steps[at]);
      }
    }
    if (begins_anew()) {
      steps.insert(steps.begin(), step_for("begin", begin_));
      steps.push_back(step_for("commit", "COMMIT"));
    }
    racer_.steps = std::move(steps);
    return std::move(racer_);
  }

 private:
  [[nodiscard]] bool is_one_block() const {
    return racer_.are_in_one_block(needs_block_.value_or(0), racer_.last_write().value_or(0));
  }
  [[nodiscard]] bool begins_anew() const {
    return begin_ != "BEGIN" || (needs_block_ && !is_one_block());
  }

  bool edit(std::size_t step, const SqlEdit& change) {
    const Rewrite sql = change(solo_.heard.at(step).sql);
    if (!sql) {
      return false;
    }
    RaceStep& edited = racer_.steps[step];
    edited.edit = change;
    edited.form = FormCache{}.form_of(*sql);
    changes_.push_back({"In place of " + edited.name, edited.site, *sql});
    return true;
  }

  bool insert(std::size_t step, const std::string& sql) {
    inserted_ = {step, sql};
    needs_block_ = step;
    changes_.push_back({"Before " + racer_.steps.at(step).name, racer_.steps[step].site, sql});
    return true;
  }

  [[nodiscard]] std::size_t first_query() const {
    const auto found = std::ranges::find_if(
        racer_.steps, [](const RaceStep& step) { return !step.form->is_control(); });
    return static_cast<std::size_t>(found - racer_.steps.begin());
  }

  bool leave_sums_to_the_server() {
    const auto place =
        sign_->row != nullptr ? sign_->row->table->place_of(sign_->column) : std::nullopt;
    const auto before = place ? number_in(sign_->row->before.at(*place)) : std::nullopt;
    const auto after = place ? number_in(sign_->row->after.at(*place)) : std::nullopt;
    if (!before || !after) {
      return false;
    }
    const std::string& column = sign_->row->table->columns[*place].sql;
    const bool takes = *after < *before;
    const std::string amount = (takes ? *before - *after : *after - *before).to_string();
    const std::map<std::string, std::string> sum{
        {sign_->column, fmt::format("{} {} {}", column, takes ? '-' : '+', amount)}};
    const std::string guard = takes && *after >= 0 ? fmt::format("{} >= {}", column, amount) : "";
    return edit(sign_->write, [sum, guard](std::string_view sql) {
      const Rewrite summing = with_assignments(sql, sum);
      return summing && !guard.empty() ? with_condition(*summing, guard) : summing;
    });
  }

  bool write_only_changes() {
    std::map<std::string, std::string> copies;
    for (std::size_t place = 0; sign_->row != nullptr && place < sign_->row->after.size();
         ++place) {
      if (!sign_->row->changes(place)) {
        copies[sign_->row->table->columns[place].name];
      }
    }
    return edit(sign_->write,
                [copies](std::string_view sql) { return with_assignments(sql, copies); });
  }

  /// When the guard refuses, nothing that the request wrote before may stand.
  bool repeat_the_check() {
    for (std::size_t step = 0; step < sign_->write; ++step) {
      if (racer_.steps[step].writes && !racer_.are_in_one_block(step, sign_->write)) {
        return false;
      }
    }
    return !sign_->guard.empty() &&
           edit(sign_->write, [guard = sign_->guard](std::string_view sql) {
             return with_condition(sql, guard);
           });
  }

  [[nodiscard]] bool can_lock(std::size_t step) const {
    const Heard& heard = solo_.heard[step];
    return solo_.form_at(step).tables.size() == 1 && !racer_.steps[step].writes &&
           !heard.rows.empty() && !heard.tables.empty() && heard.tables.front() != nullptr;
  }

  bool lock(std::size_t step, const char* locking) {
    needs_block_ = step;
    const bool has_it = solo_.form_at(step).kind == SqlForm::Kind::locking_read;
    return (has_it && !is_one_block()) || (!has_it && edit(step, [locking](std::string_view sql) {
             return with_locking(sql, locking);
           }));
  }

  /// The row that goes stale. For rows that appear, one that they refer to or that is updated.
  bool lock_what_it_reads() {
    for (std::size_t step = 0; step <= sign_->read; ++step) {
      const Relation* table = can_lock(step) ? solo_.heard[step].tables.front() : nullptr;
      const auto is_in_play = [&](const RowChange& row) {
        return row.before.empty() ? parent_column_of(row, *table).has_value() : row.table == table;
      };
      if (table != nullptr && (std::ranges::any_of(solo_.changes, is_in_play) ||
                               (step == sign_->read && !sign_->column.empty() &&
                                sign_->kind != RaceKind::next_number))) {
        return lock(step, "FOR NO KEY UPDATE");
      }
    }
    return false;
  }

  /// One by which the stale read searches for rows like this new one.
  [[nodiscard]] std::optional<std::size_t> parent_column_of(const RowChange& row,
                                                            const Relation& parent) const {
    for (std::size_t place = 0; place < row.after.size(); ++place) {
      const Column& column = row.table->columns[place];
      const bool is_sought = solo_.form_at(sign_->read).filters.contains(column.name) ||
                             parent.bare_name == sign_->table;
      if (column.parent && column.parent->table == parent.oid && row.after[place] && is_sought) {
        return place;
      }
    }
    return std::nullopt;
  }

  bool lock_the_parent() {
    for (const RowChange& row : solo_.changes) {
      for (const Column& column : row.table->columns) {
        const Relation* parent = column.parent ? catalog_.by_oid(column.parent->table) : nullptr;
        const auto place = parent != nullptr && row.table->bare_name == sign_->table
                               ? parent_column_of(row, *parent)
                               : std::nullopt;
        if (place) {
          const Column& key = parent->columns.at(parent->place_of(column.parent->number).value());
          return insert(sign_->read,
                        fmt::format("SELECT FROM {} WHERE {} FOR NO KEY UPDATE",
                                    sql_name_of(*parent), equality_for(key, row.after[*place])));
        }
      }
    }
    return false;
  }

  bool lock_what_it_updates() {
    for (std::size_t step = sign_->write; step < racer_.steps.size(); ++step) {
      if (const Rewrite query = locking_query_of_update(solo_.heard[step].sql)) {
        return insert(sign_->read, *query);
      }
    }
    return false;
  }

  bool skip_what_is_taken() {
    return solo_.form_at(sign_->read).has_limit && can_lock(sign_->read) &&
           lock(sign_->read, "FOR NO KEY UPDATE SKIP LOCKED");
  }

  bool take_an_advisory_lock() {
    return insert(first_query(), fmt::format("SELECT pg_advisory_xact_lock(hashtext({}))",
                                             sql_literal(cause_.table)));
  }

  bool run_serializably() {
    begin_ = "BEGIN ISOLATION LEVEL SERIALIZABLE";
    racer_.keeps_snapshot = true;
    needs_block_ = first_query();
    const RaceStep& first = racer_.steps.at(first_query());
    changes_.push_back({"Before " + first.name, first.site, begin_});
    return true;
  }

  const Catalog& catalog_;
  const Solo& solo_;
  const Sign* sign_;
  const Sign& cause_;
  Racer racer_;
  std::vector<RaceFix::Change> changes_;
  std::optional<std::pair<std::size_t, std::string>> inserted_;  // before which step
  std::optional<std::size_t> needs_block_;                       // from this step to its last write
  std::string begin_ = "BEGIN";
};

/// "label (name)", from the columns that the search compares. Empty if no index is safe to propose.
std::string unique_key_for(const Solo& solo, const Sign& sign, const IndexVeto& veto) {
  const SqlForm& search = solo.form_at(sign.read);
  const auto row = std::ranges::find_if(solo.changes, [&](const RowChange& change) {
    return change.before.empty() && change.table->bare_name == sign.table;
  });
  // Rows that are numbered for an order are renumbered later, and pass through equal numbers.
  if (row == solo.changes.end() || has_word(sign.column, {"position", "order", "rank", "sort"})) {
    return "";
  }
  std::set<std::string> names;
  std::vector<std::string> parts;
  std::vector<std::string> conditions;
  for (std::size_t place = 0; place < row->after.size(); ++place) {
    const Column& column = row->table->columns[place];
    if (!search.filters.contains(column.name) && column.name != sign.column) {
      continue;
    }
    names.insert(column.name);
    const bool ignores_case = search.calls("lower") && column.type == Column::Type::text;
    if (StateColumns::is_declared(column) || !row->after[place]) {
      conditions.push_back(equality_for(column, row->after[place]));
    } else {
      parts.push_back(ignores_case ? "lower(" + column.sql + ')' : column.sql);
    }
  }
  if (parts.empty() || veto(sign.table, names)) {
    return "";
  }
  return fmt::format("{} ({}){}{}", sql_name_of(*row->table), fmt::join(parts, ", "),
                     conditions.empty() ? "" : " WHERE ", fmt::join(conditions, " AND "));
}

const Sign* own_sign_of(const Upset& upset, std::size_t lane, const Sign& cause) {
  const Sign* own = nullptr;
  for (const auto& [whose, sign] : upset.signs) {
    const bool is_alike = sign.table == cause.table && sign.column == cause.column;
    if (whose == lane && is_alike) {
      return &sign;
    }
    own = whose == lane && own == nullptr ? &sign : own;
  }
  return own;
}

bool is_cured(const Contest& before, const Contest& after, const Sign& cause) {
  const auto does_the_same = [&](std::size_t lane) {
    return after.solo(lane).racer == nullptr ||
           before.noise().ending_of(before.solo(lane).changes) ==
               before.noise().ending_of(after.solo(lane).changes);
  };
  const auto is_the_cause = [&](const auto& entry) {
    return entry.second.table == cause.table || entry.second.would_stop;
  };
  return !after.obstacle() && std::ranges::all_of(lanes, does_the_same) &&
         (!after.upset() || std::ranges::none_of(after.upset()->signs, is_the_cause));
}

std::optional<RaceFix> try_fix(Track& track, const Contest& contest, std::size_t lane,
                               const Sign& sign, FixKind kind, const std::string& key) {
  const bool are_twins = contest.racers()[0] == contest.racers()[1];
  RaceFix fix{kind};
  std::array<Racer, 2> mended;
  for (const std::size_t whose : are_twins ? std::vector{lane} : std::vector{lane, 1 - lane}) {
    const Sign* own = whose == lane ? &sign : own_sign_of(*contest.upset(), whose, sign);
    const Sign in_one_write = contest.sign_in_ending(contest.upset()->lap, whose);
    Mender mender{track.catalog(), contest, whose,
                  own == nullptr && sign.saw.empty() ? &in_one_write : own, sign};
    if (!mender.apply(kind)) {
      return std::nullopt;
    }
    mended.at(whose) = mender.finish(fix);
  }
  if (kind == FixKind::unique_index) {
    fix.changes.push_back({"In a migration", {}, "CREATE UNIQUE INDEX ON " + key});
    if (key.empty() ||
        !track.try_definition(fmt::format("CREATE UNIQUE INDEX {} ON {}", index_of_a_fix, key))) {
      return std::nullopt;
    }
  }
  const bool is_short = mended.at(lane).steps.size() <= most_steps_checked_in_full &&
                        mended.at(1 - lane).steps.size() <= most_steps_checked_in_full;
  const Contest again{track,
                      {&mended.at(are_twins ? lane : 0), &mended.at(are_twins ? lane : 1)},
                      is_short ? Thoroughness::all_that_differ : contest.thoroughness()};
  if (kind == FixKind::unique_index) {
    track.try_definition(
        fmt::format("DO $$ BEGIN EXECUTE (SELECT 'DROP INDEX ' || oid::regclass FROM pg_class "
                    "WHERE relname = '{}'); END $$",
                    index_of_a_fix));
  }
  fix.orders_run = again.orders_run();
  fix.brings_deadlock = again.has_deadlocked() && !contest.has_deadlocked();
  return is_cured(contest, again, sign) ? std::optional{fix} : std::nullopt;
}

}  // namespace

std::vector<RaceFix> fixes_for(Track& track, const Contest& contest, std::size_t lane,
                               const Sign& sign, const IndexVeto& veto) {
  const std::string key = unique_key_for(contest.solo(lane), sign, veto);
  std::vector<RaceFix> fixes;
  for (const FixKind kind : fixes_to_try(sign.kind, lock_fault_in(contest.solo(lane), sign))) {
    if (auto fix = try_fix(track, contest, lane, sign, kind, key)) {
      fixes.push_back(std::move(*fix));
      if (!fixes.back().brings_deadlock) {
        break;
      }
    }
  }
  return fixes;
}

}  // namespace unknot::tool
