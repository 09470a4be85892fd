#include "replay/permutation_runner.hpp"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <libpq-fe.h>

#include "pg/server_error.hpp"
#include "replay/transcript.hpp"
#include "server/conninfo.hpp"

namespace unknot::tool {
namespace {

std::vector<std::string> connection_names(const Spec& spec) {
  std::vector<std::string> names;
  names.reserve(spec.sessions.size() + 1);
  for (const SpecSession& session : spec.sessions) {
    names.push_back(session.name);
  }
  names.emplace_back("control connection");
  return names;
}

void append_to_application_name(SteppedSession& session, const std::string& name) {
  const std::unique_ptr<char, decltype(&PQfreemem)> literal{
      PQescapeLiteral(session.raw(), name.data(), name.size()), &PQfreemem};
  if (!literal) {
    throw UsageError{
        {.message = "a session's name is not UTF-8", .hint = "Save the spec as UTF-8."}};
  }
  session.run(fmt::format(
      "SELECT set_config('application_name', current_setting('application_name') || '/' || {}, "
      "false)",
      literal.get()));
}

}  // namespace

PermutationRunner::PermutationRunner(const Spec& spec, const ReplayOptions& options)
    : spec_(spec),
      options_(options),
      stepper_(with_settings(options.conninfo, {{"fallback_application_name", ""}}),
               spec.sessions.size() + 1),
      patience_(stepper_, spec, connection_names(spec), options.step_limit) {
  for (const std::string& name : connection_names(spec)) {
    append_to_application_name(stepper_.session(seats_.size()), name);
    seats_.push_back({.runner = this, .name = name});
  }
  const auto on_notice = [](void* context, const char* message) {
    Seat& seat = *static_cast<Seat*>(context);
    ++seat.notices;
    try {
      if (!seat.runner->is_abandoned_) {
        seat.runner->options_.print(fmt::format("{}: {}", seat.name, message));
      }
    } catch (const std::exception&) {
      return;  // not through libpq; the next line of output fails the same way
    }
  };
  for (std::size_t session = 0; session < control(); ++session) {
    PQsetNoticeProcessor(stepper_.session(session).raw(), on_notice, &seats_[session]);
  }
}

void PermutationRunner::run(const Permutation& permutation) {
  std::string heading = "\nstarting permutation:";
  for (const PermutationStep& step : permutation) {
    heading += ' ' + spec_.at(step.step).name;
  }
  options_.print(heading + '\n');
  try {
    set_up();
    for (const PermutationStep& step : permutation) {
      take_step(step);
    }
    report_waiters(Wait::to_the_end);
    if (!waiters_.empty()) {
      free_session(waiters_.front());  // which says what holds it back
    }
    tear_down();
  } catch (const ReplayStuck&) {
    abandon();
    throw;
  }
}

void PermutationRunner::set_up() {
  const auto require = [&](std::size_t session, const SqlBlock& block, const std::string& what) {
    if (auto error = run_block(session, block, what)) {
      error->message = fmt::format("{}: {} failed: {}", block.origin(), what, error->message);
      throw UsageError{*error};
    }
  };
  for (const SqlBlock& block : spec_.setup) {
    require(control(), block, "setup");
  }
  for (std::size_t session = 0; session < control(); ++session) {
    if (const auto& block = spec_.sessions[session].setup) {
      require(session, *block, "setup of session " + seats_[session].name);
    }
  }
}

void PermutationRunner::tear_down() {
  for (std::size_t session = 0; session <= control(); ++session) {
    const bool is_global = session == control();
    const auto& block = is_global ? spec_.teardown : spec_.sessions[session].teardown;
    const std::string what = is_global ? "teardown" : "teardown of session " + seats_[session].name;
    if (block && run_block(session, *block, what)) {
      options_.warn(
          fmt::format("{} failed: {}", what, PQerrorMessage(stepper_.session(session).raw())));
    }
  }
}

/// Leaves the user's database as a finished permutation would, if it can.
void PermutationRunner::abandon() noexcept {
  is_abandoned_ = true;
  try {
    for (std::size_t session = 0; session <= control(); ++session) {
      stepper_.cancel_step(session);
    }
    for (std::size_t session = 0; session <= control(); ++session) {
      stepper_.session(session).run("ROLLBACK");
    }
    if (spec_.teardown) {
      stepper_.session(control()).run("SET lock_timeout = '1s';" + spec_.teardown->sql);
    }
  } catch (const std::exception& error) {
    options_.warn(fmt::format("teardown failed: {}\n", error.what()));
  }
}

std::optional<Error::Fields> PermutationRunner::run_block(std::size_t session,
                                                          const SqlBlock& block,
                                                          const std::string& what) {
  SteppedSession& stepped = stepper_.session(session);
  SteppedSession::Reply last;
  for (stepped.start(block.sql); stepped.is_busy();) {
    patience_.await(session, what);
    const SteppedSession::Reply reply = stepped.next_reply();
    last = reply ? reply : last;
  }
  if (PQresultStatus(last.get()) == PGRES_FATAL_ERROR) {
    return pg::error_fields(last.get(), {});
  }
  options_.print(reply_as_text(last.get()));
  return std::nullopt;
}

void PermutationRunner::take_step(const PermutationStep& step) {
  const std::size_t session = step.step.session;
  const auto& [name, block] = spec_.at(step.step);
  free_session(session);
  stepper_.session(session).start(block.sql);
  Seat& seat = seats_[session];
  seat.step = &step;
  seat.notices_due.clear();
  for (const Marker& marker : step.markers) {
    seat.notices_due.push_back(seats_[marker.step.session].notices + marker.notices);
  }

  const std::string headline = fmt::format("step {}: {}", name, block.sql);
  const bool waits = std::ranges::count(step.markers, Marker::Kind::once, &Marker::kind) > 0 ||
                     !is_over(session, Wait::unless_blocked);
  if (waits) {
    options_.print(headline + " <waiting ...>\n");
  } else {
    report(session, headline);
  }
  report_waiters(Wait::unless_blocked);
  if (waits) {
    waiters_.push_back(session);
  }
}

void PermutationRunner::free_session(std::size_t session) {
  while (seats_[session].step != nullptr) {
    const auto before = std::pair{waiters_.size(), all_notices()};
    if (is_over(session, Wait::to_the_end)) {
      report(session, describe(session) + ": <... completed>");
    }
    report_waiters(Wait::unless_blocked);
    if (before != std::pair{waiters_.size(), all_notices()}) {
      continue;
    }
    // Only a marker holds it back, and only another waiter can still release that.
    const auto other = std::ranges::find_if(
        waiters_, [&](std::size_t waiter) { return !stepper_.session(waiter).has_reply(); });
    if (other != waiters_.end()) {
      patience_.await(*other, describe(*other));
    } else if (is_held_back(seats_[session])) {
      throw ReplayStuck{{.message = describe(session) + " waits for a marker that cannot be met",
                         .hint = "Check the markers in this permutation."}};
    }
  }
}

void PermutationRunner::report_waiters(Wait wait) {
  const auto has_markers = [&](std::size_t waiter) {
    return !seats_[waiter].step->markers.empty();
  };
  for (bool again = true; again;) {
    const auto before = std::pair{waiters_.size(), all_notices()};
    for (const std::size_t waiter : std::vector{waiters_}) {
      if (is_over(waiter, wait)) {
        report(waiter, describe(waiter) + ": <... completed>");
      }
    }
    // A later waiter's end, or its notice, may have met an earlier one's marker.
    again = before != std::pair{waiters_.size(), all_notices()} &&
            std::ranges::any_of(waiters_, has_markers);
  }
}

bool PermutationRunner::is_over(std::size_t session, Wait wait) {
  if (wait == Wait::to_the_end) {
    patience_.await(session, describe(session));
  } else if (!patience_.await_unless_blocked(session, describe(session))) {
    return false;
  }
  return !is_held_back(seats_[session]);
}

bool PermutationRunner::is_held_back(const Seat& seat) const {
  for (std::size_t index = 0; index < seat.step->markers.size(); ++index) {
    const Marker& marker = seat.step->markers[index];
    const Seat& other = seats_[marker.step.session];
    const bool is_under_way = other.step != nullptr && other.step->step == marker.step;
    if ((marker.kind == Marker::Kind::other_step && is_under_way) ||
        (marker.kind == Marker::Kind::notices && other.notices < seat.notices_due[index])) {
      return true;
    }
  }
  return false;
}

void PermutationRunner::report(std::size_t session, const std::string& headline) {
  options_.print(headline + '\n');
  SteppedSession& stepped = stepper_.session(session);
  while (const SteppedSession::Reply reply = stepped.next_reply()) {
    options_.print(reply_as_text(reply.get()));
    patience_.await(session, describe(session));
  }
  report_notifications(session);
  seats_[session].step = nullptr;
  std::erase(waiters_, session);
}

void PermutationRunner::report_notifications(std::size_t session) {
  pg_conn* connection = stepper_.session(session).raw();
  while (true) {
    PQconsumeInput(connection);
    const std::unique_ptr<PGnotify, decltype(&PQfreemem)> heard{PQnotifies(connection), &PQfreemem};
    if (!heard) {
      return;
    }
    std::string sender = fmt::format("PID {}", heard->be_pid);
    for (std::size_t other = 0; other < control(); ++other) {
      sender = stepper_.session(other).pid() == heard->be_pid ? seats_[other].name : sender;
    }
    options_.print(fmt::format("{}: NOTIFY \"{}\" with payload \"{}\" from {}\n",
                               seats_[session].name, heard->relname, heard->extra, sender));
  }
}

std::string PermutationRunner::describe(std::size_t session) const {
  return "step " + spec_.at(seats_[session].step->step).name;
}

int PermutationRunner::all_notices() const {
  int total = 0;
  for (const Seat& seat : seats_) {
    total += seat.notices;
  }
  return total;
}

}  // namespace unknot::tool
