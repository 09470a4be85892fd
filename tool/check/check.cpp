#include "check/check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "check/execution.hpp"
#include "check/fixes.hpp"
#include "check/reproduction.hpp"
#include "check/searcher.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

using std::chrono::milliseconds;

/// Runs the finding once more, with time to look at the cycle before the server breaks it.
void look_closely(Workspace& workspace, Finding& finding, const CheckOptions& options) {
  try {
    for (const int patience_ms : {30, 60, 120, 250, 500, 1000}) {
      const pg::Deadline timer_ends = pg::Clock::now() + milliseconds{patience_ms};
      Run slow =
          run_schedule(workspace, finding.cast.sessions, finding.run.schedule,
                       {.deadline = pg::Clock::now() + options.time_limit + milliseconds{5000},
                        .reads_keys = true,
                        .deadlock_timeout = milliseconds{patience_ms}});
      if (slow.deadlock && (slow.cycle_was_seen || !pg::has_passed(timer_ends))) {
        finding.run = std::move(slow);
        break;
      }
    }
  } catch (const OutOfTime&) {
    workspace.abandon_all();
  }
  workspace.prepare();
  finding.cast.keys.unify(workspace.stepper().control(), workspace.catalog(),
                          finding.run.footprints);
}

std::string coverage_of(const CheckInput& input, const SearchOutcome& searched) {
  std::size_t steps = 0;
  for (const SpecSession& session : input.spec.sessions) {
    steps += session.steps.size();
  }
  const std::string idle =
      searched.idle_steps.empty() ? "" : " " + listed(searched.idle_steps) + " matched no row.";
  return fmt::format("{} these statements ({}, {}{}) on this data, by running {}.{}",
                     searched.gaps.empty() ? "Covered" : "Partly covered",
                     counted(input.spec.sessions.size(), "transaction"), counted(steps, "step"),
                     input.with_copies ? ", each also against a copy of itself" : "",
                     counted(searched.orders_run, "order"), idle);
}

}  // namespace

CheckOutcome check(const CheckInput& input, const CheckOptions& options) {
  using Verdict = CheckResult::Verdict;
  const pg::Deadline deadline = pg::Clock::now() + options.time_limit;
  require_no_pooler(options.server);
  Workspace workspace{options.server, options.template_name, input.spec,
                      std::max<std::size_t>(input.spec.sessions.size(), 2) + 1};
  SearchOutcome searched =
      search_for_deadlock(workspace, input.spec.sessions, input.with_copies, options, deadline);
  CheckResult result{.other_errors = searched.other_errors, .orders_run = searched.orders_run};

  if (!searched.finding) {
    for (const auto& [block, reason] : workspace.skipped_setup()) {
      searched.gaps.push_back(fmt::format("The schema's statement at {} was not run, because {}.",
                                          input.spec.setup.at(block).origin(), reason));
    }
    result.verdict = searched.gaps.empty() ? Verdict::none : Verdict::incomplete;
    result.gaps = searched.gaps;
    result.coverage = coverage_of(input, searched);
    return {.result = result};
  }

  Finding& finding = *searched.finding;
  look_closely(workspace, finding, options);
  DeadlockCase found = explain(workspace, finding);
  if (options.fix_time_limit.count() > 0) {
    found.tried_advice = try_fixes(workspace, input, finding, found, options);
  }
  result.verdict = Verdict::deadlock;
  result.deadlock = std::move(found);
  const bool has_whole_fix =
      std::ranges::count(result.deadlock->tried_advice, Advice::Trial::fixes, &Advice::trial) > 0;
  result.coverage = fmt::format(
      "Ran {}.{}", counted(result.orders_run, "order"),
      has_whole_fix ? "" : " There may be other deadlocks, so check again after the fix.");
  Spec reproduction = make_reproduction(input.spec, finding);
  reproduction.setup = workspace.setup_as_run();
  return {.result = result, .reproduction = reproduction};
}

}  // namespace unknot::tool
