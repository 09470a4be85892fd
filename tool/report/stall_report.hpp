// Stalls and contention, in each format.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/stall.hpp"
#include "report/text.hpp"

namespace unknot::tool {

/// "Hang at pay.js:4,5".
std::string subject_of(const Stall& stall);
/// What happens, and what to do about it.
std::string story_of(const Stall& stall);
/// What its statement of this number does, such as "waits".
const char* label_of(const Stall& stall, std::size_t statement);

/// For standard error, while it goes on.
std::string hang_warning(const SitedSql& holder, const SitedSql& waiter);
std::string stall_as_text(const Stall& stall, TextStyle style);
std::string stall_as_html(const Stall& stall);
nlohmann::ordered_json stalls_as_json(const std::vector<Stall>& stalls);

/// A line for each.
std::vector<std::string> contention_in_words(const std::vector<Contention>& all);
nlohmann::ordered_json contention_as_json(const std::vector<Contention>& all);

/// Its place if it has one, and its SQL, on a line.
std::string in_words(const SitedSql& statement);
nlohmann::ordered_json statement_as_json(const SitedSql& statement);

}  // namespace unknot::tool
