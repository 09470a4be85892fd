#include "watch/signal_session.hpp"

#include <fmt/core.h>

#include <unknot/error.hpp>

namespace unknot::tool::watch {
namespace {

constexpr std::string_view signal_sql = R"(
  SELECT CASE WHEN $4 THEN pg_terminate_backend(pid) ELSE pg_cancel_backend(pid) END
  FROM pg_stat_get_activity($1) WHERE backend_start = $2 AND xact_start IS NOT DISTINCT FROM $3)";

}  // namespace

std::string signal_session(monitor::Probe& probe, const SeenSession& seen, SessionSignal signal) {
  const bool terminates = signal == SessionSignal::terminate;
  if (seen.pid == 0) {
    return "A prepared transaction has no session. Use COMMIT PREPARED or ROLLBACK PREPARED.";
  }
  if (!seen.started) {
    return "Nothing sent: without pg_read_all_stats, a reused pid cannot be ruled out.";
  }
  if (!terminates && seen.state.starts_with("idle")) {
    return "Nothing sent: an idle session has no query to cancel. Terminate it to free its locks.";
  }
  try {
    const Result sent = probe
                            .ask({detail::bind(signal_sql, seen.pid, *seen.started,
                                               seen.transaction_started, terminates)},
                                 probe.deadline())
                            .front();
    if (sent.empty() || !sent.value<bool>()) {
      return fmt::format("Nothing sent: pid {} has ended, or moved on to other work.", seen.pid);
    }
    return fmt::format("{} pid {}.", terminates ? "Terminated" : "Cancelled the query of",
                       seen.pid);
  } catch (const Error& error) {
    return "Failed: " + error.message();
  }
}

}  // namespace unknot::tool::watch
