// Runs recorded statements in a scratch database, and reads the replies as a recording would.
#pragma once

#include "analysis/follower.hpp"
#include "lab/stepper.hpp"

namespace unknot::tool {

/// Its message completes "It was not replayed, because".
struct Unreplayable : Error {
  explicit Unreplayable(std::string why) : Error{{.message = std::move(why)}} {}
};

struct DeadlinePassed {};

/// Waits for the end of the step, whether or not it fails.
SteppedSession::Reply last_reply(SteppedSession& session);

/// The last result. Throws if it fails.
Result ask_in(SteppedSession& session, const std::string& sql);

/// Without a catalog, no column has an origin.
ReplayedAnswer answer_in(const SteppedSession::Reply& reply, const Catalog* catalog);

/// Why a replay that met this error cannot go on.
std::string obstacle_in(const SteppedSession::Reply& reply);

/// Ends its transaction, and forgets its settings and its locks.
void reset_session(SteppedSession& session);

/// It does what COMMIT would to locks, but can be rolled back.
inline constexpr const char* in_place_of_commit = "SET CONSTRAINTS ALL IMMEDIATE";

}  // namespace unknot::tool
