#include "words/wording.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/core.h>

namespace unknot::tool {
namespace {

const std::string& name_of_party(const DeadlockCase& found, std::size_t party) {
  return found.sessions.at(found.cycle.at(party % found.cycle.size()).session).name;
}

std::string_view noun_for(RelationKind relation) {
  constexpr std::array<std::string_view, 5> nouns{"table", "table", "view", "materialized view",
                                                  "sequence"};
  return nouns.at(static_cast<std::size_t>(relation));
}

std::string_view route_in_words(LockCause::Route route) {
  constexpr std::array<std::string_view, 5> routes{"a function", "a view", "partitioning",
                                                   "a column's default",
                                                   "a function, a rule or a policy"};
  return routes.at(static_cast<std::size_t>(route));
}

PartyFact fact_about(const LockUse& use, std::string label, std::string note) {
  PartyFact fact{std::move(label), lock_in_words(use), {std::move(note)}};
  if (std::string cause = cause_in_words(use); !cause.empty()) {
    fact.notes.push_back(std::move(cause));
  }
  return fact;
}

}  // namespace

std::string listed(const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (index > 0) {
      text += index + 1 == items.size() ? " and " : ", ";
    }
    text += items[index];
  }
  return text;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string duration_in_words(std::chrono::duration<double> duration) {
  const auto seconds = static_cast<std::int64_t>(duration.count());
  if (seconds < 1) {
    return fmt::format("{:.0f} ms", duration.count() * 1000);
  }
  if (seconds < 60) {
    return fmt::format("{:.1f} s", duration.count());
  }
  return seconds < 3600 ? fmt::format("{} min {} s", seconds / 60, seconds % 60)
                        : fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

std::string target_in_words(const LockTarget& target) {
  const std::string table = target.table.empty() ? "" : " of " + target.table;
  switch (target.kind) {
    case LockTarget::Kind::row:
      return (target.key.empty() ? "a row" : "row " + target.key) + table;
    case LockTarget::Kind::unique_key:
      return (target.key.empty() ? "a key" : "unique key " + target.key) + table;
    case LockTarget::Kind::table:
      return fmt::format("{} {}", noun_for(target.relation), target.table);
    case LockTarget::Kind::advisory:
      return "advisory lock " + target.key;
    default:
      return target.key.empty() ? "a lock that is not shown" : target.key;
  }
}

std::string lock_in_words(const LockTarget& target, std::string_view mode) {
  std::string words = target_in_words(target);
  if (mode.empty() || target.kind == LockTarget::Kind::unique_key) {
    return words;
  }
  return target.kind == LockTarget::Kind::row ? fmt::format("{}, {}", words, mode)
                                              : fmt::format("{}, in {} mode", words, mode);
}

std::string lock_in_words(const LockUse& use) {
  return lock_in_words(use.target, name_of(use.mode));
}

std::string cause_in_words(const LockUse& use) {
  const std::string name = use.cause.name.empty() ? "" : ' ' + use.cause.name;
  switch (use.cause.kind) {
    case LockCause::Kind::foreign_key:
      return use.mode > LockMode{TableLock::row_exclusive}
                 ? fmt::format("not named in the statement: reached through foreign key{}", name)
                 : fmt::format("hidden in foreign key{}, whose check takes this lock", name);
    case LockCause::Kind::cascade:
      return fmt::format("hidden in the {} of foreign key{}",
                         use.cause.action.empty() ? "cascade" : use.cause.action, name);
    case LockCause::Kind::trigger:
      return fmt::format("hidden in trigger{}", name);
    case LockCause::Kind::unique_index:
      return fmt::format("hidden in {}{}: a second insert of a key waits for the first",
                         use.target.key.empty() ? "the index" : "unique index", name);
    case LockCause::Kind::indirect:
      return fmt::format("not named in the statement: reached through {}",
                         route_in_words(use.cause.route));
    default:
      return "";
  }
}

std::string step_in_words(const DeadlockCase& found, const LockUse& use) {
  if (!use.step) {
    return "its setup";
  }
  const TimelineStep& step = found.timeline.at(*use.step);
  const std::string place = std::filesystem::path{step.site.place()}.filename();
  return place.empty() ? step.name : fmt::format("{} ({})", step.name, place);
}

std::string headline(const DeadlockCase& found) {
  std::vector<std::string> names;
  names.reserve(found.cycle.size());
  for (std::size_t party = 0; party < found.cycle.size(); ++party) {
    names.push_back(name_of_party(found, party));
  }
  return names.empty() ? "Deadlock" : "Deadlock between " + listed(names);
}

std::string effect_in_words(const DeadlockCase& found, std::size_t step) {
  const TimelineStep& taken = found.timeline.at(step);
  if (taken.effect == TimelineStep::Effect::done) {
    return "";
  }
  const auto party = std::ranges::find(found.cycle, taken.session, &DeadlockParty::session);
  if (taken.effect == TimelineStep::Effect::waits_then_done || party == found.cycle.end()) {
    return "waits for a while";
  }
  return "waits for " +
         name_of_party(found, static_cast<std::size_t>(party - found.cycle.begin()) + 1);
}

std::string gate_note(const DeadlockCase& found) {
  return std::ranges::none_of(found.sessions, &DeadlockSession::is_gate)
             ? ""
             : "The gate is unknot's own transaction. It stalls the statements halfway so that "
               "they overlap, as they do by chance under load.";
}

std::vector<PartyFact> facts_about(const DeadlockCase& found, std::size_t party) {
  const DeadlockParty& self = found.cycle.at(party);
  const DeadlockParty& next = found.cycle.at((party + 1) % found.cycle.size());
  if (found.only_waits) {
    return {
        fact_about(self.waits_for, "waits for", "blocked by " + name_of_party(found, party + 1))};
  }
  std::vector<PartyFact> facts;
  if (self.holds) {
    facts.push_back(
        fact_about(*self.holds, "holds", "taken by " + step_in_words(found, *self.holds)));
  } else if (self.holds_unseen) {
    facts.push_back(
        {"holds", "a row or a key", {"which statement took it cannot be seen on this server"}});
  }
  facts.push_back(
      fact_about(self.waits_for, "waits for",
                 fmt::format("in {}, {} {}", step_in_words(found, self.waits_for),
                             next.holds || next.holds_unseen ? "blocked by" : "queued behind",
                             name_of_party(found, party + 1))));
  return facts;
}

}  // namespace unknot::tool
