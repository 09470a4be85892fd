#include "report/advice.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "order/modes.hpp"
#include "report/likely_cause.hpp"
#include "report/wording.hpp"
#include "sql/tokens.hpp"
#include "values/names.hpp"

namespace unknot::tool {
namespace {

using TargetKind = LockTarget::Kind;

TableLock table_lock_named(std::string_view name) {
  auto mode = TableLock::access_share;
  while (mode != TableLock::access_exclusive && detail::mode_name(mode) != name) {
    mode = static_cast<TableLock>(static_cast<int>(mode) + 1);
  }
  return mode;
}

std::string guessed_sql(const std::string& table) {
  if (const std::size_t dot = table.find('.'); dot != std::string::npos) {
    return guessed_sql(table.substr(0, dot)) + '.' + guessed_sql(table.substr(dot + 1));
  }
  const std::vector<SqlToken> tokens = scan_sql(table).tokens;
  const bool is_plain = tokens.size() == 1 && tokens[0].kind == SqlToken::Kind::word &&
                        !tokens[0].is_reserved && tokens[0].word() == table;
  return is_plain ? table : detail::quote_identifier(table);
}

std::string table_as_sql(const LockTarget& target) {
  return target.table_sql.empty() ? guessed_sql(target.table) : target.table_sql;
}

/// "id", or "region, id", from a key such as "region = 'eu' AND id = 1".
std::string key_columns(const LockTarget& row) {
  const std::vector<SqlToken> tokens = scan_sql(row.key).tokens;
  std::string columns;
  for (std::size_t at = 1; at < tokens.size(); ++at) {
    if (tokens[at].text.starts_with('=')) {
      columns += fmt::format("{}{}", columns.empty() ? "" : ", ", tokens[at - 1].text);
    }
  }
  return columns.empty() || columns == "ctid" ? "id" : columns;
}

std::string key_as_one_value(const LockTarget& row) {
  const std::string columns = key_columns(row);
  return columns.find(',') != std::string::npos ? '(' + columns + ')' : columns;
}

std::string ordered_lock_sql(const LockTarget& row, std::string_view mode) {
  return fmt::format("SELECT FROM {} WHERE {} IN (...) ORDER BY {} {};", table_as_sql(row),
                     key_as_one_value(row), key_columns(row), mode);
}

std::string row_lock_sql(const LockTarget& row, std::string_view mode) {
  return fmt::format("SELECT FROM {} WHERE {} {};", table_as_sql(row),
                     row.key.empty() ? "..." : row.key, mode);
}

std::string strong_lock_sql(const LockUse& held, const LockUse& wanted) {
  const LockTarget& target = held.target;
  if (target.kind == TargetKind::table) {
    const TableLock both =
        detail::covering(table_lock_named(held.mode), table_lock_named(wanted.mode));
    const bool excludes_itself = detail::modes_of(both).conflicts_with(detail::modes_of(both));
    return fmt::format("LOCK TABLE {} IN {} MODE;", table_as_sql(target),
                       detail::mode_name(excludes_itself ? both : TableLock::share_row_exclusive));
  }
  if (target.kind == TargetKind::advisory) {
    return "SELECT pg_advisory_xact_lock" +
           (target.key.starts_with('(') ? target.key : '(' + target.key + ')') + ';';
  }
  return row_lock_sql(target, wanted.mode);
}

class Adviser {
 public:
  explicit Adviser(const DeadlockCase& found) : found_(found) {
    for (const DeadlockParty& party : found.cycle) {
      uses_.push_back(party.waits_for);
      if (party.holds) {
        uses_.push_back(*party.holds);
      }
    }
  }

  std::vector<Advice> advise() {
    if (!on_late_checks() && !on_foreign_key_checks() && !on_upgrades() &&
        !on_overlapping_statements()) {
      on_hidden_locks();
      on_order();
    }
    on_schema_changes();
    if (uses_.front().target.key.starts_with("ctid = ")) {
      say(fmt::format("Table {} has no key to lock its rows in order by. Give it a primary key.",
                      uses_.front().target.table));
    }
    if (found_.was_caught) {
      say("An EXCEPTION handler caught the 40P01, so the client sees only a pause, and the work in "
          "that block is undone. Let deadlock_detected through, and retry the transaction.");
    }
    return advice_;
  }

 private:
  bool on_late_checks() {
    if (!std::ranges::all_of(uses_,
                             [](const LockUse& use) { return use.target.is_checked_late; })) {
      return false;
    }
    const LockTarget& key = uses_.front().target;
    say(fmt::format(
        "Constraint {} lets both write first, and then each waits for the other, so sorting does "
        "not help. Have these transactions take one pg_advisory_xact_lock before they write to {}, "
        "or {}.",
        key.index, key.table,
        key.key.empty() ? "insert with ON CONFLICT DO NOTHING" : "make it NOT DEFERRABLE"));
    return true;
  }

  bool on_foreign_key_checks() {
    const auto check = std::ranges::find(uses_, "FOR KEY SHARE", &LockUse::mode);
    if (check == uses_.end() || check->cause.kind != LockCause::Kind::foreign_key) {
      return false;
    }
    std::vector<LockUse> asked;
    std::ranges::copy_if(uses_, std::back_inserter(asked), [&](const LockUse& use) {
      return use.target == check->target && use.mode == "FOR UPDATE" &&
             says(use, {"for", "update"});
    });
    say(fmt::format(
        "Writing a row that refers to {0} also locks the {0} row, lightly (FOR KEY SHARE), so that "
        "it cannot vanish before COMMIT. Only FOR UPDATE, DELETE and a change of its key conflict "
        "with that lock.",
        check->target.table));
    if (!asked.empty()) {
      say(fmt::format(
          "In {}, write FOR NO KEY UPDATE in place of FOR UPDATE. It keeps other writers out just "
          "the same, and does not conflict with the foreign key's lock. If the row may be deleted "
          "or its key changed, keep FOR UPDATE and make it the first lock of every transaction.",
          steps_of(asked)));
      return true;
    }
    say(fmt::format(
            "Lock the {0} row first in every one of these transactions, before any row that "
            "refers to it. If there are several, lock them all in key order:",
            check->target.table),
        ordered_lock_sql(check->target, "FOR UPDATE"));
    const auto hidden = std::ranges::find_if(uses_, [&](const LockUse& use) {
      return use.target == check->target && use.mode == "FOR UPDATE" && is_in_routine(use);
    });
    if (hidden != uses_.end()) {
      say(
          fmt::format("Or, if {} says FOR UPDATE only to keep other writers out, write FOR NO KEY "
                      "UPDATE there.",
                      hidden->cause.kind == LockCause::Kind::trigger
                          ? "trigger " + hidden->cause.name
                          : "the code behind " + step_in_words(found_, *hidden)));
    }
    return true;
  }

  bool on_upgrades() {
    const auto upgrader = std::ranges::find_if(found_.cycle, [](const DeadlockParty& party) {
      return party.holds && party.holds->target == party.waits_for.target &&
             party.holds->mode != party.waits_for.mode;
    });
    if (upgrader == found_.cycle.end()) {
      return false;
    }
    const LockUse& held = *upgrader->holds;
    say(fmt::format(
            "Take the stronger lock first. Several transactions can hold {} on {} at once, and "
            "then none can go on to {}. In each, before the weaker lock, as in {}, run:",
            held.mode, target_in_words(held.target), upgrader->waits_for.mode,
            step_in_words(found_, held)),
        strong_lock_sql(held, upgrader->waits_for));
    if (upgrader->waits_for.cause.kind == LockCause::Kind::trigger &&
        held.target.kind == TargetKind::table) {
      say(fmt::format("Or let trigger {} do with a weaker lock: DELETE in place of TRUNCATE, say.",
                      upgrader->waits_for.cause.name));
    }
    return true;
  }

  bool on_overlapping_statements() {
    const bool all_within = std::ranges::all_of(found_.cycle, [&](const DeadlockParty& party) {
      return party.holds && party.holds->step == party.waits_for.step &&
             party.holds->target.table == party.waits_for.target.table &&
             !is_in_routine(party.waits_for) && !says(party.waits_for, {"merge", "into"});
    });
    if (!all_within || uses_.empty()) {
      return false;
    }
    if (has(TargetKind::unique_key) ||
        std::ranges::all_of(uses_, [&](const LockUse& use) { return says(use, {"insert"}); })) {
      say(fmt::format(
          "A multi-row INSERT takes its keys in the order of its rows. Sort the rows by {} "
          "in {}: in the application, or with INSERT ... SELECT ... ORDER BY.",
          contested_key(), steps_of(uses_)));
      return true;
    }
    if (has(TargetKind::row)) {
      const LockTarget& row = uses_.front().target;
      say(fmt::format("A statement locks rows in whatever order its plan finds them. Make {} lock "
                      "them in key order, with a condition like this:",
                      steps_of(uses_)),
          fmt::format("WHERE {0} IN (SELECT {1} FROM {2} WHERE ... ORDER BY {1} FOR NO KEY UPDATE)",
                      key_as_one_value(row), key_columns(row), table_as_sql(row)));
    }
    return has(TargetKind::row);
  }

  void on_hidden_locks() {
    for (const LockUse& use : uses_) {
      if (use.cause.kind == LockCause::Kind::cascade) {
        say(fmt::format(
            "The cascade of {} locks the parent row and then its rows in {}. Go from parent to "
            "child in the other transaction too.",
            use.cause.name, use.target.table));
      } else if (use.cause.kind == LockCause::Kind::trigger) {
        say(fmt::format(
            "Trigger {} locks {} on the statement's behalf, so the order in which you write the "
            "rows that fire it is a lock order too. Sort them by what the trigger will lock.",
            use.cause.name, use.target.table.empty() ? "its keys" : use.target.table));
      }
    }
  }

  void on_order() {
    std::set<std::string> tables;
    std::set<std::string> names;
    for (const LockUse& use : uses_) {
      tables.insert(use.target.table);
      names.insert(target_in_words(use.target));
    }
    if (tables.size() == 1 && all_are(TargetKind::row)) {
      say("These transactions lock the same rows in different orders. Have each one lock all its "
          "rows first, in key order:",
          ordered_lock_sql(uses_.front().target, "FOR NO KEY UPDATE"));
    } else if (tables.size() == 1 && all_are(TargetKind::unique_key)) {
      say(fmt::format(
          "Write the keys of {} in sorted order in every transaction. If they are not known "
          "beforehand, have these transactions take one pg_advisory_xact_lock first.",
          *tables.begin()));
    } else if (all_are(TargetKind::advisory)) {
      say("Take advisory locks in ascending order of their keys, in every transaction.");
    } else {
      say(fmt::format(
          "These transactions lock {} in different orders. Choose one order for all of them: "
          "reorder the statements, or take the first lock explicitly at the start.",
          listed({names.begin(), names.end()})));
    }
    if (std::ranges::any_of(uses_, [&](const LockUse& use) { return locks_a_whole_join(use); })) {
      say("A locking SELECT over a join locks a row in each table. Name only the one that you "
          "will change, with FOR UPDATE OF.");
    }
  }

  void on_schema_changes() {
    for (const LockUse& use : uses_) {
      if (says(use, {"index", "if", "not", "exists"})) {
        say("CREATE INDEX IF NOT EXISTS locks its table even if the index exists. Look in "
            "pg_indexes first, or build it CONCURRENTLY outside a transaction.");
      } else if (says(use, {"alter", "table"}) || says(use, {"drop", "table"})) {
        say("In a migration, change one table per transaction, or LOCK TABLE all of them first in "
            "the application's order (a parent before its partitions). Set a lock_timeout below "
            "deadlock_timeout, so that the migration is the one to give way.");
      }
    }
  }

  [[nodiscard]] std::string contested_key() const {
    const auto key = std::ranges::find_if(uses_, [](const LockUse& use) {
      return use.target.kind == TargetKind::unique_key && !use.target.index.empty();
    });
    return key != uses_.end() ? "the key of " + key->target.index : "the unique key";
  }

  /// Taken by a trigger, a function or a DO block, so the statement's own text cannot be changed
  /// to order it.
  [[nodiscard]] bool is_in_routine(const LockUse& use) const {
    return use.cause.kind == LockCause::Kind::trigger ||
           !(says(use, {"update"}) || says(use, {"delete"}) || says(use, {"insert"}) ||
             says(use, {"share"}));
  }

  [[nodiscard]] bool locks_a_whole_join(const LockUse& use) const {
    return use.target.kind == TargetKind::row && says(use, {"join"}) &&
           (says(use, {"for", "update"}) || says(use, {"key", "update"})) &&
           !says(use, {"update", "of"});
  }

  [[nodiscard]] bool says(const LockUse& use, const std::vector<std::string>& phrase) const {
    const auto words = sql_words(use.step ? found_.timeline.at(*use.step).sql : "");
    return !std::ranges::search(words, phrase).empty();
  }

  [[nodiscard]] std::string steps_of(const std::vector<LockUse>& uses) const {
    std::set<std::string> steps;
    for (const LockUse& use : uses) {
      steps.insert(step_in_words(found_, use));
    }
    return listed({steps.begin(), steps.end()});
  }

  [[nodiscard]] bool has(TargetKind kind) const {
    return std::ranges::any_of(uses_, [&](const LockUse& use) { return use.target.kind == kind; });
  }

  [[nodiscard]] bool all_are(TargetKind kind) const {
    return std::ranges::all_of(uses_, [&](const LockUse& use) { return use.target.kind == kind; });
  }

  void say(std::string text, std::string sql = "") {
    if (std::ranges::count(advice_, text, &Advice::text) == 0) {
      advice_.push_back({std::move(text), std::move(sql)});
    }
  }

  const DeadlockCase& found_;
  std::vector<LockUse> uses_;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> advise(const DeadlockCase& found) {
  if (found.cycle.empty()) {
    return {};
  }
  return found.only_waits ? std::vector<Advice>{{likely_cause(found).remedy, ""}}
                          : Adviser{found}.advise();
}

}  // namespace unknot::tool
