#include "report/cycle_statements.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "report/terminal.hpp"
#include "sql/tokens.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_in_subject = 3;

void add_if_new(std::vector<std::string>& items, const std::string& item) {
  if (!item.empty() && std::ranges::count(items, item) == 0) {
    items.push_back(item);
  }
}

std::string first_few(std::vector<std::string> items) {
  if (const std::size_t all = items.size(); all > most_in_subject) {
    items.resize(most_in_subject);
    items.back() = fmt::format("{} more", all + 1 - most_in_subject);
  }
  return listed(items);
}

/// With its folder, if its own name says nothing.
std::string short_file_name(const std::filesystem::path& file) {
  const bool is_generic = file.stem() == "index" || file.stem() == "__init__";
  return shortened(
      (is_generic ? file.parent_path().filename() / file.filename() : file.filename()).string(),
      60);
}

/// "UPDATE against DELETE", for want of lines.
std::string verbs_in_words(const DeadlockCase& found) {
  std::vector<std::string> verbs;
  for (const DeadlockParty& party : found.cycle) {
    const std::vector<std::string> words =
        sql_words(party.waits_for.step ? found.timeline.at(*party.waits_for.step).sql : "");
    std::string verb = words.empty() ? "a statement" : shortened(words.front(), 20);
    if (!words.empty()) {
      std::ranges::transform(verb, verb.begin(),
                             [](unsigned char letter) { return std::toupper(letter); });
    }
    verbs.push_back(verb);
  }
  return fmt::format("{}", fmt::join(verbs, " against "));
}

}  // namespace

std::vector<CycleStatement> statements_in_cycle(const DeadlockCase& found,
                                                const DeadlockParty& party) {
  std::vector<CycleStatement> statements;
  const auto add = [&](std::string_view verb, const LockUse& use) {
    if (!use.step) {
      return;
    }
    const TimelineStep* step = &found.timeline.at(*use.step);
    if (statements.empty() || statements.back().step != step) {
      statements.push_back({step});
    }
    statements.back().locks.push_back(fmt::format("{} {}", verb, lock_in_words(use)));
    add_if_new(statements.back().causes, cause_in_words(use));
  };
  if (party.holds) {
    add("holds", *party.holds);
  }
  add("waits for", party.waits_for);
  return statements;
}

std::vector<const TimelineStep*> located_steps(const DeadlockCase& found) {
  std::vector<const TimelineStep*> steps;
  std::set<std::string> places{""};
  for (const DeadlockParty& party : found.cycle) {
    for (const CycleStatement& statement : statements_in_cycle(found, party)) {
      if (places.insert(statement.step->site.place()).second) {
        steps.push_back(statement.step);
      }
    }
  }
  return steps;
}

std::string places_in_words(const std::vector<CallSite>& sites) {
  std::vector<std::string> files;
  std::map<std::string, std::set<std::size_t>> lines;
  for (const CallSite& site : sites) {
    if (const CodeLine* code = site.line()) {
      add_if_new(files, code->file);
      lines[code->file].insert(code->line);
    }
  }
  for (std::string& file : files) {
    file = fmt::format("{}:{}", short_file_name(file), fmt::join(lines[file], ","));
  }
  return first_few(files);
}

std::vector<CallSite> sites_of(const DeadlockCase& found) {
  std::vector<CallSite> sites;
  for (const TimelineStep* step : located_steps(found)) {
    sites.push_back(step->site);
  }
  return sites;
}

std::vector<std::string> tables_in_cycle(const DeadlockCase& found) {
  std::vector<std::string> tables;
  for (const DeadlockParty& party : found.cycle) {
    const LockTarget& target = party.waits_for.target;
    add_if_new(tables, target.kind == LockTarget::Kind::advisory ? "advisory locks" : target.table);
  }
  std::ranges::sort(tables);
  return tables;
}

std::string subject_of(const DeadlockCase& found) {
  const std::string tables = first_few(tables_in_cycle(found));
  const std::string places = places_in_words(sites_of(found));
  return on_one_line(fmt::format("{}{}{}", tables, tables.empty() ? "" : ", ",
                                 places.empty() ? verbs_in_words(found) : "in " + places));
}

}  // namespace unknot::tool
