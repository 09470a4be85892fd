// An account's history in one format, written a line at a time so that any length fits in memory.
#pragma once

#include <string>
#include <string_view>

#include <unknot/journal.hpp>

namespace unknot::tool {

struct StatementFormat {
  std::string head;
  std::string (*line)(const HistoryLine&);
  std::string_view separator{};
  std::string_view tail{};
};

/// `name` is text, json or csv.
StatementFormat statement_format(std::string_view name, const std::string& account);

}  // namespace unknot::tool
