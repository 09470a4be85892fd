// Findings that are known and accepted: one id per line, and # before a comment.
#pragma once

#include <set>
#include <string>

#include "model/record_result.hpp"

namespace unknot::tool {

/// Throws UsageError.
std::set<std::string> load_baseline(const std::string& path);
void apply_baseline(const std::set<std::string>& ids, RecordResult& result);
/// One that accepts all of `result`. It holds no values.
std::string baseline_of(const RecordResult& result);

}  // namespace unknot::tool
