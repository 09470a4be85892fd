// Versions from 4 on only add, and are recorded in unknot.additions. Releases that know version 3
// refuse anything newer in unknot.migrations, and must keep starting during a rolling deploy.
#pragma once

#include <string_view>
#include <vector>

namespace unknot::detail {

struct AddedIndex {
  std::string_view name;
  std::string_view definition;  ///< what follows the table's name
  bool is_unique = false;
};

struct Addition {
  int version;
  /// The table in use that it alters and indexes.
  std::string_view table;
  /// Run in one transaction, which must be brief whatever the table's size.
  std::vector<std::string_view> scripts;
  /// Built afterwards. Nothing may depend on them for more than speed or a second line of defence.
  std::vector<AddedIndex> indexes;
};

const std::vector<Addition>& schema_additions();

}  // namespace unknot::detail
