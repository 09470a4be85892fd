#include "report/alerts.hpp"

#include <fmt/format.h>

#include "diagnosis/diagnosis.hpp"
#include "model/ids.hpp"
#include "report/check_report.hpp"
#include "report/cycle_statements.hpp"
#include "report/migration_report.hpp"
#include "report/race_report.hpp"
#include "report/record_report.hpp"
#include "report/stall_report.hpp"
#include "sql/folding.hpp"
#include "sql/normalised.hpp"
#include "system/repository.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

Alert alert_of(const DeadlockCase& found, const std::string& basis) {
  Alert alert{.tables = tables_in_cycle(found)};
  alert.title = "Deadlock" + (alert.tables.empty() ? "" : " on " + listed(alert.tables));
  const std::vector<Advice> advice = advise(found);
  alert.message = fmt::format("{}. {} {}{}", alert.title, diagnose(found).cause,
                              advice.empty() ? "" : advice.front().text + ' ', basis);
  for (const DeadlockParty& party : found.cycle) {
    std::vector<AlertStep>& thread = alert.threads.emplace_back();
    for (const CycleStatement& statement : statements_in_cycle(found, party)) {
      thread.push_back(
          {fmt::format("{} {}: {}", found.sessions.at(party.session).name,
                       fmt::join(statement.locks, ", and "), folded_sql(statement.step->sql, 300)),
           statement.step->site});
    }
  }
  return alert;
}

Alert alert_of(const Race& race) {
  const auto step_at = [&](std::size_t turn, std::string_view verb) {
    const RaceTurn& step = race.timeline.at(turn);
    return AlertStep{
        fmt::format("{} {}: {}", race.sessions.at(step.session), verb, folded_sql(step.sql, 300)),
        step.site};
  };
  return {.rule = Alert::Rule::race,
          .id = race.id,
          .title = headline(race),
          .message = fmt::format("{}. {} {} {} {}", headline(race), race.damage, cause_of(race),
                                 fixes_in_words(race).front().text, basis_of(race)),
          .detail = race_as_text(race, {}),
          .confidence = confidence_name(race.confidence),
          .fails_run = race.fails_run,
          .is_accepted = race.is_accepted,
          .tables = race.table.empty() ? std::vector<std::string>{} : std::vector{race.table},
          .threads = {{step_at(race.read, "reads"), step_at(race.write, "relies on that")},
                      {step_at(race.rival_write, "writes in between")}}};
}

Alert alert_of(const Stall& stall) {
  Alert alert{.rule = Alert::Rule::stall,
              .id = stall.id,
              .title = subject_of(Stall{.kind = stall.kind}),
              .message = story_of(stall),
              .detail = stall_as_text(stall, {}),
              .fails_run = stall.fails_run,
              .threads = {{}}};
  std::vector<AlertStep>& thread = alert.threads.front();
  for (const SitedSql& statement : stall.statements) {
    thread.push_back(
        {fmt::format("{}: {}", label_of(stall, thread.size()), folded_sql(statement.sql, 300)),
         statement.site});
  }
  return alert;
}

/// From the statements of the cycle without their values, so that it outlasts moved lines.
std::string id_of(const DeadlockCase& found) {
  std::vector<std::string> parties;
  for (const DeadlockParty& party : found.cycle) {
    std::string& text = parties.emplace_back();
    for (const CycleStatement& statement : statements_in_cycle(found, party)) {
      text += normalised_sql(statement.step->sql) + '\n';
    }
  }
  return stable_id(parties);
}

/// `check` has its files as the command line named them.
void root_in_project(CallSite& site) {
  for (SharedLine& line : site.stack) {
    const auto file = std::filesystem::weakly_canonical(std::filesystem::absolute(line->file));
    line = std::make_shared<CodeLine>(CodeLine{path_in_project(file, project_root()), line->line});
  }
}

Alert alert_of(const Hazard& hazard, const MigrationResult& migration) {
  const SitedSql& statement = statement_of(hazard, migration);
  AlertStep step{folded_sql(statement.sql, 300), statement.site};
  if (!hazard.broken) {
    root_in_project(step.site);
  }
  const std::string message = headline(hazard, migration) + ". " + story_of(hazard, migration);
  return {.rule = Alert::Rule::migration,
          .id = hazard.id,
          .title = headline(hazard, migration),
          .message = message,
          .detail = step.message + '\n' + message,
          .fails_run = hazard.fails_run,
          .is_accepted = hazard.is_accepted,
          .threads = {{step}}};
}

}  // namespace

Alerts alerts_of(const RecordResult& result) {
  Alerts run{.command = "record", .coverage = coverage_of(result), .gaps = unseen_in_words(result)};
  for (const RecordFinding& finding : result.findings) {
    Alert& alert = run.alerts.emplace_back(alert_of(finding.deadlock, finding.basis));
    alert.id = finding.id;
    alert.detail = finding_as_text(finding, {});
    alert.confidence = confidence_name(finding.confidence);
    alert.fails_run = finding.fails_run;
    alert.is_accepted = finding.is_accepted;
  }
  for (const OrderBreach& breach : result.breaches) {
    run.alerts.push_back({.rule = Alert::Rule::lock_order,
                          .id = breach.id,
                          .title = fmt::format("{} is locked after {}", breach.taken, breach.held),
                          .message = breach_in_words(breach),
                          .detail = breach_in_words(breach),
                          .fails_run = breach.fails_run,
                          .is_accepted = breach.is_accepted,
                          .threads = {{{"locks " + breach.held, breach.sites.at(0)},
                                       {"locks " + breach.taken, breach.sites.at(1)}}}});
  }
  for (const Race& race : result.races.value_or(std::vector<Race>{})) {
    run.alerts.push_back(alert_of(race));
  }
  for (const Hazard& hazard :
       result.migration ? result.migration->hazards : std::vector<Hazard>{}) {
    run.alerts.push_back(alert_of(hazard, *result.migration));
  }
  for (const Stall& stall : result.stalls) {
    if (stall.fails_run) {
      run.alerts.push_back(alert_of(stall));
    }
  }
  return run;
}

Alerts alerts_of(const CheckResult& result) {
  Alerts run{.command = "check", .coverage = result.coverage, .gaps = result.gaps};
  if (result.deadlock) {
    Alert& alert = run.alerts.emplace_back(alert_of(*result.deadlock, "The server raised 40P01."));
    alert.id = id_of(*result.deadlock);
    alert.detail = check_as_text(result, false);
    alert.confidence = confidence_name(Confidence::confirmed);
    alert.fails_run = true;
  }
  for (const Race& race : result.races.value_or(std::vector<Race>{})) {
    run.alerts.push_back(alert_of(race));
  }
  for (Alert& alert : run.alerts) {
    for (std::vector<AlertStep>& thread : alert.threads) {
      for (AlertStep& step : thread) {
        root_in_project(step.site);
      }
    }
  }
  if (result.verdict == CheckResult::Verdict::incomplete && run.gaps.empty()) {
    run.gaps = {result.coverage};
  }
  return run;
}

}  // namespace unknot::tool
