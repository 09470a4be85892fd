// SQL as PostgreSQL's own scanner sees it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace unknot::tool {

struct SqlToken {
  enum class Kind { word, string, number, parameter, comment, symbol };

  Kind kind;
  std::string_view text;  ///< part of what was scanned
  bool is_reserved;

  /// A keyword or a name as the server reads it: in lower case, unless it is quoted.
  [[nodiscard]] std::string word() const;
};

struct SqlScan {
  std::vector<SqlToken> tokens{};
  /// Set, with no tokens, if a quote or a comment never ends.
  std::optional<std::string> error{};
  std::size_t error_line = 0;  ///< from 0
};

SqlScan scan_sql(std::string_view sql);

/// The keywords and names, without comments and literals. Empty if `sql` cannot be scanned.
std::vector<std::string> sql_words(std::string_view sql);

/// The first thing that stands where a driver would put a value: $1, :name, ? or %s.
std::optional<std::string> first_placeholder(std::string_view sql);

/// Each statement, from its first token to the last before its semicolon.
std::vector<std::string_view> split_statements(const std::vector<SqlToken>& tokens);

}  // namespace unknot::tool
