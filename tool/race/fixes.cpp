#include "race/fixes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "race/mender.hpp"

namespace unknot::tool {
namespace {

using FixKind = RaceFix::Kind;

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
    own = own == nullptr && sign.saw.empty() ? &in_one_write : own;
    auto racer = mend(track.catalog(), contest, whose, own, sign, fix);
    if (!racer) {
      return std::nullopt;
    }
    mended.at(whose) = std::move(*racer);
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
