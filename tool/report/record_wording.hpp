// What `record` found, in the sentences that every format shares. They are plain text.
#pragma once

#include <string>
#include <vector>

#include "model/record_result.hpp"

namespace unknot::tool {

struct ReportList {
  std::string_view title;
  std::vector<std::string> items;
};

inline constexpr std::size_t all_items = static_cast<std::size_t>(-1);

void shorten_list(ReportList& list, std::size_t most);

const char* confidence_name(Confidence confidence);
std::vector<std::string> gaps_in_words(const RecordResult& result);
/// The gaps, and that the command failed, if it did.
std::vector<std::string> unseen_in_words(const RecordResult& result);
/// "Deadlocks: 2 confirmed.", and the like for races.
std::string summary_of(const RecordResult& result);
std::string coverage_of(const RecordResult& result);
/// How to get source lines, if a finding lacks some. Otherwise empty.
std::string hint_on_lines(const RecordResult& result);
/// All but the new findings. Only the harmless lists are kept to `most` items.
std::vector<ReportList> lists_of(const RecordResult& result, std::size_t most);

/// "confirmed 3f2a91c0d4e5: accounts, in pay.js:4,5", on one line.
std::string title_of(const RecordFinding& finding);
/// "pay.js:4, in transfer", on one line.
std::string line_in_words(const CodeLine& line);
/// Its basis, and where it was saved.
std::string basis_of(const RecordFinding& finding);
/// 't1, in the test "pays"'.
std::string party_in_words(const RecordFinding& finding, const DeadlockParty& party);
/// Those that the baseline does not accept.
ReportList callers_of(const std::vector<Caller>& callers, std::size_t most);
std::string breach_in_words(const OrderBreach& breach);

}  // namespace unknot::tool
