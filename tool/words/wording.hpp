// The sentences that every format shares. They are plain text, for each format to make safe.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "model/deadlock.hpp"

namespace unknot::tool {

/// "a", "a and b", "a, b and c".
std::string listed(const std::vector<std::string>& items);
/// "1 order", "2 orders".
std::string counted(std::size_t count, std::string_view noun);
/// "250 ms", "1.5 s", "2 min 5 s", "3 h 20 min".
std::string duration_in_words(std::chrono::duration<double> duration);

/// "row id = 1 of accounts".
std::string target_in_words(const LockTarget& target);
/// The target and the mode.
std::string lock_in_words(const LockTarget& target, std::string_view mode);
std::string lock_in_words(const LockUse& use);
/// What took a lock that the statement does not ask for. Empty for one that it does.
std::string cause_in_words(const LockUse& use);
/// "a1 (pay.sql:3)".
std::string step_in_words(const DeadlockCase& found, const LockUse& use);

/// "Deadlock between pay and refund".
std::string headline(const DeadlockCase& found);
/// "waits for refund", or empty if the step does not wait.
std::string effect_in_words(const DeadlockCase& found, std::size_t step);
/// What the gate is, or empty if there is none.
std::string gate_note(const DeadlockCase& found);

/// What a party holds, or waits for.
struct PartyFact {
  std::string label;
  std::string lock;
  std::vector<std::string> notes;
};
std::vector<PartyFact> facts_about(const DeadlockCase& found, std::size_t party);

}  // namespace unknot::tool
