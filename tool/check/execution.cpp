#include "check/execution.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

#include <fmt/core.h>
#include <libpq-fe.h>

#include "lab/offered_rows.hpp"
#include "sql/statement_kind.hpp"

namespace unknot::tool {
namespace {

constexpr std::chrono::microseconds first_look{600};
constexpr std::chrono::microseconds longest_between_looks{10'000};

Stepper& prepared_stepper(Workspace& workspace) {
  workspace.prepare();
  return workspace.stepper();
}

/// A statement that commits itself frees its locks before they can be seen. Between BEGIN and
/// COMMIT it does just the same, only with a pause before the commit, which it may always have.
bool can_commit_later(const std::string& sql, const HiddenWork& work) {
  const std::vector<StatementWords> statements = statements_in(sql);
  const bool differs_in_a_block =
      statements.size() == 1 &&
      statements.front().starts({"lock", "declare", "savepoint", "set", "reset", "show"});
  return !statements.empty() && !differs_in_a_block && !work.commits_inside &&
         std::ranges::none_of(statements, &StatementWords::controls_transaction);
}

void run_ignoring_errors(SteppedSession& session, const std::string& sql) {
  try {
    session.run(sql);
  } catch (const Error& error) {
    if (error.sqlstate().empty()) {
      throw;
    }
  }
}

bool may_catch_errors(const Sessions& sessions, FunctionSources& functions) {
  return std::ranges::any_of(sessions, [&](const SpecSession& session) {
    return std::ranges::any_of(session.steps, [&](const SpecStep& step) {
      return functions.hidden_in(step.block.sql).catches_errors;
    });
  });
}

/// Each line of a deadlock's DETAIL has a waiter as its first number, in any language.
std::vector<std::size_t> waiters_named_in(const std::string& detail, const std::vector<int>& pids) {
  std::vector<std::size_t> waiters;
  std::istringstream lines{detail};
  for (std::string line; std::getline(lines, line);) {
    int pid = 0;
    const std::size_t digits = std::min(line.find_first_of("0123456789"), line.size());
    std::from_chars(line.data() + digits, line.data() + line.size(), pid);
    if (const auto found = std::ranges::find(pids, pid); found != pids.end()) {
      waiters.push_back(static_cast<std::size_t>(found - pids.begin()));
    }
  }
  return waiters;
}

}  // namespace

Execution::Execution(Workspace& workspace, const Sessions& sessions,
                     const ExecutionOptions& options)
    : workspace_(workspace),
      sessions_(sessions),
      options_(options),
      stepper_(prepared_stepper(workspace)),
      tracker_(stepper_, workspace.catalog(), sessions.size(),
               {.reads_wal = !workspace.wal_obstacle(),
                .reads_keys = options.reads_keys,
                .shared_tables = options.shared_tables}),
      started_(sessions.size()),
      owes_commit_(sessions.size()),
      may_catch_errors_(!workspace.wal_obstacle() &&
                        may_catch_errors(sessions, workspace.functions())) {
  for (std::size_t session = 0; session < sessions.size(); ++session) {
    if (may_catch_errors_) {
      stepper_.session(session).listen_for_deadlocks();
    }
    if (options.reads_keys && workspace.reports_offers()) {
      stepper_.session(session).run(std::string{report_offers_sql});
    }
    if (options.deadlock_timeout && workspace.can_time_deadlocks()) {
      stepper_.session(session).run(
          fmt::format("SET deadlock_timeout = {}", options.deadlock_timeout->count()));
    }
    act(session);
    if (!blocked().empty()) {
      throw error_in(block_of(sessions[session], 0), "this session's setup cannot finish",
                     {.message = "it waits for a lock that another's setup took",
                      .hint = "Move the locking statement into a step."});
    }
  }
}

std::vector<std::size_t> Execution::ready() const {
  std::vector<std::size_t> idle;
  for (std::size_t session = 0; session < sessions_.size() && !run_.deadlock; ++session) {
    if (!stepper_.session(session).is_busy() &&
        started_[session] <= sessions_[session].steps.size()) {
      idle.push_back(session);
    }
  }
  return idle;
}

std::vector<Action> Execution::blocked() const {
  std::vector<Action> waiting;
  for (std::size_t session = 0; session < sessions_.size(); ++session) {
    if (stepper_.session(session).is_busy()) {
      waiting.push_back({session, started_[session] - 1});
    }
  }
  return waiting;
}

void Execution::step(std::size_t session) {
  run_.schedule.push_back(session);
  act(session);
}

Run Execution::finish() {
  run_.footprints = tracker_.finish();
  for (ProcessLocks& process : run_.locks_in_cycle.processes) {
    if (auto& row = process.queued_row) {
      row->id = tracker_.rows().origin(row->table, row->id);
    }
  }

  Aftermath aftermath{.changed_schema = tracker_.rows().saw_catalog_change()};
  for (const auto& steps : run_.footprints) {
    for (const Footprint& step : steps) {
      aftermath.committed = aftermath.committed || step.commits;
      aftermath.hid_locks = aftermath.hid_locks || step.hides_locks;
      aftermath.written.insert(step.written.begin(), step.written.end());
      for (const Lock& lock : step.locks) {
        aftermath.locked.insert(lock.table);
      }
    }
  }
  workspace_.abandon(sessions_.size(), aftermath);
  return std::move(run_);
}

void Execution::act(std::size_t session) {
  const Action action{session, started_[session]++};
  const std::string& sql = block_of(sessions_[session], action.number).sql;
  const HiddenWork& work = workspace_.functions().hidden_in(sql);
  SteppedSession& stepped = stepper_.session(session);
  const bool idle = PQtransactionStatus(stepped.raw()) == PQTRANS_IDLE;
  tracker_.note_start(session, work.upserts || workspace_.catalog().hides_upserts());
  if (work.may_free_locks()) {
    tracker_.note_hidden_locks(session);
  }
  if (options_.peeks && !idle && StatementWords{sql}.starts({"commit", "end"})) {
    peek(session);
  }
  owes_commit_[session] = idle && can_commit_later(sql, work);
  stepped.start(owes_commit_[session] ? "BEGIN;" + sql : sql);
  settle();
  note_caught_deadlock();
  if (stepper_.session(session).is_busy() ||
      (run_.deadlock && std::ranges::count(run_.cycle, session) > 0)) {
    run_.waited.push_back(action);
  }
  tracker_.observe(session);
}

void Execution::peek(std::size_t session) {
  SteppedSession& stepped = stepper_.session(session);
  const auto has_deferred = [](const auto& entry) { return entry.second.has_deferred_trigger; };
  if (std::ranges::any_of(workspace_.catalog().all(), has_deferred)) {
    run_ignoring_errors(stepped, "SAVEPOINT unknot_peek; SET CONSTRAINTS ALL IMMEDIATE");
    tracker_.note_held_now(session);
    run_ignoring_errors(stepped, "ROLLBACK TO unknot_peek");
  }
}

/// Starts what is left of a step that unknot began a transaction for. False if nothing is.
bool Execution::goes_on(Action action, const std::vector<SteppedSession::Reply>& replies) {
  SteppedSession& stepped = stepper_.session(action.session);
  if (!owes_commit_[action.session] || PQstatus(stepped.raw()) != CONNECTION_OK) {
    return false;
  }
  owes_commit_[action.session] = false;
  const auto error = first_error(replies);
  if (!error) {
    tracker_.note_before_commit(action.session, {replies.begin() + 1, replies.end()});
    if (options_.peeks) {
      peek(action.session);
    }
    stepped.start("COMMIT");
    return true;
  }
  stepped.run("ROLLBACK");
  const bool refuses_a_block = error->sqlstate == "25001";  // as VACUUM does, before any work
  if (refuses_a_block) {
    stepped.start(block_of(sessions_[action.session], action.number).sql);
  }
  return refuses_a_block;
}

void Execution::settle() {
  auto interval = first_look;
  pg::Deadline look_at = pg::Clock::now() + interval;
  Stepper::WaitGraph previous;
  for (collect_finished(); !blocked().empty();) {
    if (pg::has_passed(options_.deadline)) {
      throw OutOfTime{};
    }
    stepper_.wait_for_input(look_at);
    if (collect_finished()) {
      previous.clear();
      continue;
    }
    if (!pg::has_passed(look_at)) {
      continue;
    }

    const Stepper::WaitGraph graph = stepper_.wait_graph();
    const std::vector<Action> busy = blocked();
    const bool all_wait =
        std::ranges::all_of(busy, [&](Action action) { return !graph[action.session].empty(); });
    const std::vector<std::size_t> cycle = find_cycle(graph);
    // The server answers for one session at a time, so with several only a repeated answer counts.
    const bool is_steady =
        all_wait && (busy.size() == 1 || graph == std::exchange(previous, graph));
    if (is_steady && cycle.empty()) {
      return;
    }
    if (is_steady && !run_.deadlock && cycle != run_.cycle) {
      ServerLocks locks = tracker_.server_locks();
      if (stepper_.wait_graph() == graph) {
        run_.cycle = cycle;
        run_.cycle_was_seen = true;
        run_.locks_in_cycle = std::move(locks);
      }
    }
    interval = std::min(2 * interval, longest_between_looks);
    look_at = pg::Clock::now() + (all_wait && !is_steady ? std::chrono::microseconds{0} : interval);
  }
}

bool Execution::collect_finished() {
  bool any = false;
  for (const Action action : blocked()) {
    SteppedSession& session = stepper_.session(action.session);
    if (!session.advance()) {
      continue;
    }
    any = true;
    const auto replies = session.take_replies();
    if (goes_on(action, replies)) {
      continue;
    }
    if (const auto error = first_error(replies)) {
      if (PQstatus(session.raw()) != CONNECTION_OK) {
        throw ConnectionLost{*error};
      }
      const Run::Failure failure{action, *error, run_.schedule.size()};
      if (error->sqlstate != "40P01") {
        run_.failures.push_back(failure);
      } else if (!run_.deadlock) {
        note_deadlock(failure);
      }
    }
    tracker_.note_end(action.session, replies);
  }
  return any;
}

void Execution::note_deadlock(const Run::Failure& failure) {
  run_.deadlock = failure;
  std::vector<int> pids;
  pids.reserve(sessions_.size());
  for (std::size_t session = 0; session < sessions_.size(); ++session) {
    pids.push_back(stepper_.session(session).pid());
  }
  const std::vector<std::size_t> named = waiters_named_in(failure.error.detail, pids);
  // The server refuses some lock upgrades at once, with no moment at which both sides wait.
  if (!std::ranges::is_permutation(named, run_.cycle)) {
    run_.cycle = named;
    run_.locks_in_cycle = tracker_.last_observed();
    run_.cycle_was_seen = false;
  }
}

void Execution::note_caught_deadlock() {
  for (std::size_t session = 0; may_catch_errors_ && session < sessions_.size(); ++session) {
    if (started_[session] > 0 && stepper_.session(session).take_deadlock_notice() &&
        !run_.deadlock) {
      run_.deadlock = {
          {session, started_[session] - 1}, {.sqlstate = "40P01"}, run_.schedule.size()};
      run_.deadlock_was_caught = true;
    }
  }
}

Run run_schedule(Workspace& workspace, const Sessions& sessions, const Schedule& schedule,
                 const ExecutionOptions& options) {
  Execution execution{workspace, sessions, options};
  for (const std::size_t session : schedule) {
    if (std::ranges::count(execution.ready(), session) == 0) {
      break;
    }
    execution.step(session);
  }
  return execution.finish();
}

Run run_alone(Workspace& workspace, const SpecSession& session, pg::Deadline deadline) {
  Tables every_table;
  for (const auto& [oid, relation] : workspace.catalog().all()) {
    every_table.insert(relation.name);
  }
  Run run = run_schedule(
      workspace, {session}, Schedule(session.steps.size(), 0),
      {.deadline = deadline, .shared_tables = every_table, .reads_keys = true, .peeks = true});
  if (run.deadlock) {
    run.failures.push_back(*run.deadlock);
  }
  return run;
}

}  // namespace unknot::tool
