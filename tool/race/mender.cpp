#include "race/mender.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

using SqlEdit = std::function<Rewrite(std::string_view)>;

/// Steps keep their numbers until it is finished.
class Mender {
 public:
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
  bool apply(RaceFix::Kind kind) {
    switch (kind) {
      case RaceFix::Kind::arithmetic:
        return sign_ == nullptr || leave_sums_to_the_server();
      case RaceFix::Kind::fewer_columns:
        return sign_ == nullptr || write_only_changes();
      case RaceFix::Kind::guard:
        return sign_ == nullptr || repeat_the_check();
      case RaceFix::Kind::row_lock:
        return sign_ == nullptr || lock_what_it_reads() || lock_what_it_updates() ||
               lock_the_parent();
      case RaceFix::Kind::skip_locked:
        return sign_ == nullptr || skip_what_is_taken();
      case RaceFix::Kind::advisory_lock:
        return take_an_advisory_lock();
      case RaceFix::Kind::serializable:
        return run_serializably();
      case RaceFix::Kind::unique_index:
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

}  // namespace

std::optional<Racer> mend(const Catalog& catalog, const Contest& contest, std::size_t lane,
                          const Sign* sign, const Sign& cause, RaceFix& fix) {
  Mender mender{catalog, contest, lane, sign, cause};
  return mender.apply(fix.kind) ? std::optional{mender.finish(fix)} : std::nullopt;
}

std::string sql_name_of(const Relation& table) {
  return table.schema == "public" ? table.sql.substr(table.sql.find('.') + 1) : table.sql;
}

}  // namespace unknot::tool
