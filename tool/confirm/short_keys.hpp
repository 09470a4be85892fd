#pragma once

#include "confirm/replies.hpp"

namespace unknot::tool {

/// After an INSERT has run again: gives back the recorded values to the keys that it returned.
/// This is for those that could stand anywhere by chance, such as small numbers, which cannot be
/// replaced in later statements as a UUID can.
void restore_short_keys(SteppedSession& session, const Statement& statement,
                        const SteppedSession::Reply& reply);

}  // namespace unknot::tool
