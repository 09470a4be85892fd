// The places in a statement where values stand: constants and parameters.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sql/tokens.hpp"

namespace unknot::tool {

struct Literal {
  std::size_t offset = 0;
  std::size_t length = 0;
  std::size_t parameter = 0;  ///< the n of $n, or 0 for a constant
  bool is_number = false;

  /// Of a constant, without its quotes.
  [[nodiscard]] std::string value_in(std::string_view sql) const;
};

/// In order. A minus that can only be a sign belongs to its number.
std::vector<Literal> literals_in(std::string_view sql, const std::vector<SqlToken>& tokens);
std::vector<Literal> literals_in(std::string_view sql);

/// `replacement` gets each literal's number, and gives the SQL for it or nothing to leave it.
std::string with_literals(
    std::string_view sql, const std::vector<Literal>& literals,
    const std::function<std::optional<std::string>(std::size_t)>& replacement);

/// The runs of letters, digits, '_' and '-' in a value such as an array or a JSON document.
std::vector<std::string_view> pieces_of(std::string_view value);

/// `replacement` gives the new text of a piece, or null to leave it.
std::string with_pieces(std::string_view value,
                        const std::function<const std::string*(std::string_view)>& replacement);

bool is_integer(std::string_view value);

}  // namespace unknot::tool
