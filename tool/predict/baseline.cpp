#include "predict/baseline.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "report/terminal.hpp"
#include "sql/shape.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

std::string baseline_line(const std::string& id, const std::string& sql) {
  std::string note = printable(shortened(normalised_sql(sql), 80));
  std::ranges::replace(note, '\n', ' ');
  return fmt::format("{}  # {}\n", id, note);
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
      if (id.size() != 12 || id.find_first_not_of("0123456789abcdef") != std::string::npos) {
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
  for (RecordFinding& finding : result.findings) {
    finding.is_accepted = ids.contains(finding.id);
  }
  for (OrderBreach& breach : result.breaches) {
    breach.is_accepted = ids.contains(breach.id);
  }
}

std::string baseline_of(const RecordResult& result) {
  std::string text = "# Findings that `unknot record --baseline` accepts.\n";
  for (const RecordFinding& finding : result.findings) {
    text += baseline_line(finding.id, finding.deadlock.timeline.front().sql);
  }
  for (const OrderBreach& breach : result.breaches) {
    text += baseline_line(breach.id, breach.taken_by_sql);
  }
  return text;
}

}  // namespace unknot::tool
