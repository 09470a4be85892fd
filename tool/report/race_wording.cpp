#include "report/race_wording.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "report/cycle_statements.hpp"
#include "report/record_wording.hpp"
#include "report/terminal.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

struct KindOfRace {
  const char* name;
  const char* title;
  const char* cause;
  RaceFix::Kind usual_fix;
};

const KindOfRace& facts_of(RaceKind kind) {
  using Fix = RaceFix::Kind;
  static const std::map<RaceKind, KindOfRace> kinds{
      {RaceKind::lost_update,
       {"lost_update", "Lost update",
        "The request reads a value, works out a new one and saves that. A change made in between "
        "is lost.",
        Fix::row_lock}},
      {RaceKind::overwrite,
       {"overwrite", "Overwritten change",
        "The request saves columns that it did not change, with the values that it read. That "
        "undoes a change made in between.",
        Fix::fewer_columns}},
      {RaceKind::check_then_act,
       {"check_then_act", "Stale check",
        "The request checks something and then acts on it. Nothing keeps it true in between.",
        Fix::row_lock}},
      {RaceKind::duplicate,
       {"duplicate", "Duplicate row",
        "The request looks for a row, finds none and adds it. Nothing stops another from doing "
        "the same.",
        Fix::unique_index}},
      {RaceKind::next_number,
       {"next_number", "Number given twice",
        "The request takes the number after the last one that it sees. Another sees the same last "
        "one.",
        Fix::advisory_lock}},
      {RaceKind::double_claim,
       {"double_claim", "Double claim",
        "The request finds a free row and then takes it. Another can find it in between.",
        Fix::guard}},
      {RaceKind::write_skew,
       {"write_skew", "Write skew",
        "Each request checks rows that the other changes. They write different rows, so neither "
        "waits, even at REPEATABLE READ.",
        Fix::serializable}},
      {RaceKind::stale_total,
       {"stale_total", "Stale total",
        "The request adds rows up and saves the result. It cannot see a row that another has not "
        "committed yet.",
        Fix::row_lock}},
      {RaceKind::missed_rows,
       {"missed_rows", "Both replacements kept",
        "The request deletes some rows and inserts new ones. Its DELETE cannot see those that "
        "another has not committed yet, so both sets stay.",
        Fix::row_lock}},
      {RaceKind::mixed_writes,
       {"mixed_writes", "Mixed writes",
        "Each request's writes rely on rows that the other changes before it is done.",
        Fix::advisory_lock}}};
  return kinds.at(kind);
}

struct KindOfFix {
  const char* name;
  const char* text;
};

const KindOfFix& facts_of(RaceFix::Kind kind) {
  using Fix = RaceFix::Kind;
  static const std::map<Fix, KindOfFix> kinds{
      {Fix::arithmetic,
       {"arithmetic",
        "Let the server do the arithmetic. If the code checks the value first, check it in the "
        "WHERE, and look at the row count."}},
      {Fix::fewer_columns, {"fewer_columns", "Write only the columns that have changed."}},
      {Fix::guard,
       {"guard", "Repeat the check in the write's WHERE, and give up if that changes no row."}},
      {Fix::row_lock,
       {"row_lock", "Lock a row that both need with FOR NO KEY UPDATE, no later than the read."}},
      {Fix::skip_locked,
       {"skip_locked", "Lock the row as it is found, and skip those that others have locked."}},
      {Fix::unique_index,
       {"unique_index",
        "Add a unique index, unless other code adds such rows on purpose. The second INSERT then "
        "fails with 23505, so retry it or use ON CONFLICT."}},
      {Fix::advisory_lock,
       {"advisory_lock",
        "Take an advisory lock first. A key for each account or tenant lets the others go on."}},
      {Fix::serializable,
       {"serializable", "Run each request at SERIALIZABLE, and retry it when it gets 40001."}}};
  return kinds.at(kind);
}

std::string trial_of(const RaceFix& fix) {
  return fmt::format(
      "This fix was checked: unknot made the change and ran {}, in which the race is gone.{}",
      counted(fix.orders_run, "order"),
      fix.brings_deadlock ? " But it brings a deadlock: one of them ended in 40P01." : "");
}

}  // namespace

const char* kind_name(RaceKind kind) {
  return facts_of(kind).name;
}

const char* kind_name(RaceFix::Kind kind) {
  return facts_of(kind).name;
}

std::vector<CallSite> sites_of(const Race& race) {
  return {race.timeline.at(race.read).site, race.timeline.at(race.write).site,
          race.timeline.at(race.rival_write).site};
}

std::string headline(const Race& race) {
  return on_one_line(fmt::format(
      "{}{}{}{}{}", facts_of(race.kind).title, race.table.empty() ? "" : " in ", race.table,
      race.column.empty() || race.table.empty() ? "" : ".", race.table.empty() ? "" : race.column));
}

std::string subject_of(const Race& race) {
  const std::string places = on_one_line(places_in_words(sites_of(race)));
  return headline(race) + (places.empty() ? "" : ", at " + places);
}

std::string title_of(const Race& race) {
  return fmt::format("{} {}: {}", confidence_name(race.confidence), race.id, subject_of(race));
}

std::string basis_of(const Race& race) {
  return fmt::format(
      "The server ran two requests in this order with no error, and each got the answers that it "
      "gets alone.{}{}",
      race.assumption.empty() ? "" : fmt::format(" It is a fault if {}.", race.assumption),
      race.saved_as.empty() ? ""
                            : fmt::format(" Saved as {}, which holds real values.", race.saved_as));
}

std::string cause_of(const Race& race) {
  static const std::map<LockFault, const char*> faults{
      {LockFault::none, ""},
      {LockFault::matched_no_row, " Its locking read matches no row, so it locks nothing."},
      {LockFault::outside_transaction,
       " It takes a lock, but not in the transaction of the write, so the lock is gone by then."},
      {LockFault::after_read, " It takes a lock, but only after the read."},
      {LockFault::freed_early, " It takes a lock, but frees it before its write is committed."}};
  return std::string{facts_of(race.kind).cause} + faults.at(race.lock_fault);
}

std::string part_of(const Race& race, std::size_t turn) {
  const RaceTurn& step = race.timeline.at(turn);
  std::vector<std::string> parts;
  if (step.waits) {
    parts.push_back("waits for " + race.sessions.at(1 - step.session));
  }
  if (!step.answer.empty()) {
    parts.push_back("gets " + step.answer);
  }
  if (turn == race.write && turn != race.read) {
    parts.push_back("relies on " + race.timeline.at(race.read).name);
  }
  return listed(parts);
}

std::vector<FixInWords> fixes_in_words(const Race& race) {
  std::vector<FixInWords> fixes;
  for (const RaceFix& fix : race.fixes | std::views::reverse) {
    fixes.push_back(
        {fmt::format("{}{}", facts_of(fix.kind).text,
                     fix.adds_transaction
                         ? " Put the request in one transaction, from there to its last write."
                         : ""),
         fix.changes, trial_of(fix)});
  }
  if (fixes.empty()) {
    fixes.push_back(
        {facts_of(facts_of(race.kind).usual_fix).text, {}, "This fix was not checked."});
  }
  return fixes;
}

std::string summary_of(const std::vector<Race>& races, bool is_complete) {
  std::vector<std::string> parts;
  for (const Confidence level : {Confidence::confirmed, Confidence::possible}) {
    const auto count = std::ranges::count_if(
        races, [&](const Race& race) { return race.confidence == level && !race.is_accepted; });
    if (count > 0) {
      parts.push_back(fmt::format("{} {}", count, confidence_name(level)));
    }
  }
  if (!parts.empty()) {
    return fmt::format("Races: {}.", fmt::join(parts, ", "));
  }
  if (!is_complete) {
    return "A race is not ruled out.";
  }
  return races.empty() ? "No race was found." : "No new race was found.";
}

}  // namespace unknot::tool
