#include "analysis/baseline.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "sql/normalised.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

std::string baseline_line(const std::string& id, const std::string& sql) {
  std::string note = normalised_sql(sql).substr(0, 80);
  std::ranges::replace_if(note, [](char byte) { return byte < ' ' || byte > '~'; }, '?');
  return fmt::format("{}  # {}\n", id, note);
}

bool is_id(std::string_view word) {
  return word.size() == 12 && word.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace

std::set<std::string> load_baseline(const std::string& path) {
  std::set<std::string> ids;
  std::istringstream lines{lower_case(load_text_file(path))};
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    std::istringstream words{line.substr(0, line.find('#'))};
    for (std::string id; words >> id;) {
      if (const std::size_t slash = id.find('/');
          !is_id(id.substr(0, slash)) || !is_id(id.substr(slash + 1))) {
        throw UsageError{
            {.message = fmt::format("{}:{}: \"{:.40}\" is not a finding's id", path, number, id),
             .hint = "List one id per line, or make the file with --write-baseline."}};
      }
      ids.insert(id);
    }
  }
  return ids;
}

void apply_baseline(const std::set<std::string>& ids, RecordResult& result) {
  const auto apply_to = [&](auto& finding) {
    for (Caller& caller : finding.callers) {
      caller.is_accepted = ids.contains(finding.id + '/' + caller.id) || ids.contains(finding.id) ||
                           std::ranges::any_of(caller.released_ids, [&](const std::string& id) {
                             return ids.contains(id);
                           });
    }
    finding.is_accepted = std::ranges::all_of(finding.callers, &Caller::is_accepted);
  };
  std::ranges::for_each(result.findings, apply_to);
  if (result.races) {
    std::ranges::for_each(*result.races, apply_to);
  }
  for (Stall& stall : result.stalls) {
    stall.is_accepted = ids.contains(stall.id);
  }
  for (Hazard& hazard : result.hazards()) {
    hazard.is_accepted = ids.contains(hazard.id);
  }
  for (OrderBreach& breach : result.breaches) {
    breach.is_accepted = ids.contains(breach.id) || ids.contains(breach.released_id);
  }
}

std::string baseline_of(const RecordResult& result) {
  std::string text = "# Findings that `unknot record --baseline` accepts, as FINDING/CALLER.\n";
  for (const RecordFinding& finding : result.findings) {
    const std::size_t wait = finding.deadlock.cycle.front().waits_for.step.value();
    for (const Caller& caller : finding.callers) {
      text += baseline_line(finding.id + '/' + caller.id, finding.deadlock.timeline.at(wait).sql);
    }
  }
  for (const Race& race : result.races.value_or(std::vector<Race>{})) {
    for (const Caller& caller : race.callers) {
      text += baseline_line(race.id + '/' + caller.id, race.timeline.at(race.write).sql);
    }
  }
  for (const Stall& stall : result.stalls) {
    text += baseline_line(stall.id, stall.statements.back().sql);
  }
  for (const Hazard& hazard :
       result.migration ? result.migration->hazards : std::vector<Hazard>{}) {
    text += baseline_line(
        hazard.id, hazard.broken.value_or(result.migration->steps.at(hazard.step).statement).sql);
  }
  for (const OrderBreach& breach : result.breaches) {
    text += baseline_line(breach.id, breach.taken_by_sql);
  }
  return text;
}

}  // namespace unknot::tool
