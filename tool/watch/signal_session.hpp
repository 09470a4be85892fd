#pragma once

#include <string>

#include <unknot/lock_monitor.hpp>

#include "monitor/probe.hpp"

namespace unknot::tool::watch {

enum class SessionSignal { cancel, terminate };

/// Only if the pid is still the session that was seen, in the same transaction. Says what happened.
std::string signal_session(monitor::Probe& probe, const SeenSession& seen, SessionSignal signal);

}  // namespace unknot::tool::watch
