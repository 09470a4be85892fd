// The sentences that a log's reports share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/log_summary.hpp"

namespace unknot::tool {

/// The text and the page show no more groups of each kind than this.
inline constexpr std::size_t most_groups_shown = 20;

/// By the log's own clock: "2026-03-01 22:30:05 EET".
std::string time_in_words(const LogTime& time);
/// "13 deadlocks of 9 shapes".
std::string log_headline(const LogSummary& summary);
/// The other totals, the files and the times that they cover.
std::string log_overview(const LogSummary& summary);
/// "3 times: accounts".
std::string group_title(const DeadlockGroup& group);
/// From its finding if it has one, which knows the earlier statements too.
std::string likely_cause(const DeadlockGroup& group);
/// Labels and texts.
std::vector<std::pair<std::string, std::string>> group_facts(const DeadlockGroup& group);
/// With "at least" if the end of a wait is missing.
std::string waited_in_words(const WaitGroup& group, Milliseconds time);
/// What the log cannot show, and what to set so that it shows more.
std::vector<std::string> log_notes(const LogSummary& summary);
/// Empty if all are shown.
std::string hidden_groups_note(std::size_t groups);

}  // namespace unknot::tool
