// The statements that make a deadlock's cycle, and the lines that they come from.
#pragma once

#include <string>
#include <vector>

#include "model/deadlock.hpp"

namespace unknot::tool {

struct CycleStatement {
  const TimelineStep* step = nullptr;
  /// "holds row id = 1 of accounts, FOR UPDATE". Two, if it waits halfway through.
  std::vector<std::string> locks{};
  /// What takes the locks that it does not ask for.
  std::vector<std::string> causes{};
};

/// The one that takes the party's lock, and then the one that waits.
std::vector<CycleStatement> statements_in_cycle(const DeadlockCase& found,
                                                const DeadlockParty& party);

/// One statement of the cycle for each different source line, in the order of the parties.
std::vector<const TimelineStep*> located_steps(const DeadlockCase& found);

std::vector<CallSite> sites_of(const DeadlockCase& found);
/// "pay.js:4,5", or empty if none has a line.
std::string places_in_words(const std::vector<CallSite>& sites);

/// Or "advisory locks".
std::vector<std::string> tables_in_cycle(const DeadlockCase& found);

/// "accounts, in pay.js:4,5", on one line.
std::string subject_of(const DeadlockCase& found);

}  // namespace unknot::tool
