#include "log/matching.hpp"

#include <algorithm>

#include "sql/normalised.hpp"

namespace unknot::tool::logs {
namespace {

/// The server cuts a query in a cycle at about a kilobyte.
constexpr std::size_t longest_whole_query = 1000;
constexpr std::size_t compared_of_cut_query = 300;

/// Paths in production start elsewhere than in the repository.
bool is_same_line(const CodeLine* logged, const CodeLine* recorded) {
  return logged != nullptr && recorded != nullptr && logged->line == recorded->line &&
         (('/' + logged->file).ends_with('/' + recorded->file) ||
          ('/' + recorded->file).ends_with('/' + logged->file));
}

/// 0 if they are different statements, and 2 if they also come from the same line.
int likeness(const TimelineStep& logged, const TimelineStep& recorded) {
  const bool is_cut = logged.sql.size() > longest_whole_query;
  const std::size_t compared = is_cut ? compared_of_cut_query : std::string::npos;
  const std::string shape =
      normalised_sql(is_cut ? logged.sql.substr(0, logged.sql.find_first_of("'$")) : logged.sql)
          .substr(0, compared);
  const std::string recorded_shape = normalised_sql(recorded.sql);
  const bool is_same_sql =
      !shape.empty() && (is_cut ? recorded_shape.starts_with(shape) : recorded_shape == shape);
  return (is_same_sql ? 1 : 0) + (is_same_line(logged.site.line(), recorded.site.line()) ? 1 : 0);
}

/// 0 unless each side waits only at statements that the other waits at, bystanders apart.
int likeness(const DeadlockGroup& group, const DeadlockCase& recorded) {
  const DeadlockCase& logged = group.example;
  std::vector<int> of_logged;
  of_logged.reserve(logged.timeline.size());
  for (const TimelineStep& step : logged.timeline) {
    of_logged.push_back(group.bystanders.contains(step.session) ? 2 : 0);
  }
  int least = 2;
  for (const DeadlockParty& party : recorded.cycle) {
    if (!party.waits_for.step || recorded.sessions.at(party.session).is_gate) {
      continue;
    }
    int best = 0;
    for (std::size_t step = 0; step < logged.timeline.size(); ++step) {
      const int alike =
          likeness(logged.timeline[step], recorded.timeline.at(*party.waits_for.step));
      of_logged[step] = std::max(of_logged[step], alike);
      best = std::max(best, alike);
    }
    least = std::min(least, best);
  }
  return of_logged.empty() ? 0 : std::min(least, std::ranges::min(of_logged));
}

}  // namespace

void match_findings(LogSummary& summary, const std::vector<RecordFinding>& findings) {
  summary.has_recording = true;
  for (DeadlockGroup& group : summary.deadlocks) {
    int best = 0;
    for (const RecordFinding& finding : findings) {  // the surest come first
      if (const int alike = likeness(group, finding.deadlock); alike > best) {
        best = alike;
        group.finding = finding;
      }
    }
  }
}

}  // namespace unknot::tool::logs
