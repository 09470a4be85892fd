// A recording's parameters and answers, as text.
#pragma once

#include <string_view>
#include <vector>

#include "recording/recording.hpp"
#include "sql/literals.hpp"

namespace unknot::tool {

/// For the types that keys and states have. Empty for any other.
Value binary_as_text(std::string_view bytes, std::uint32_t type);
bool has_text_form(std::uint32_t type);

/// Adds the next value of a row, or NULL.
void pack_cell(std::optional<std::string_view> value, std::string& cells);

using AnswerRow = std::vector<Value>;

/// A binary value of another type stays as it came.
std::vector<AnswerRow> rows_of(const Answer& answer);

/// From its tag.
std::optional<std::size_t> row_count_of(const Answer& answer);

/// One for each literal. A binary parameter of another type is given as bytea would be.
std::vector<Value> values_of(const Statement& statement, const std::vector<Literal>& literals);

/// With its parameters written in, for people to read.
std::string sql_with_values(const Statement& statement);

}  // namespace unknot::tool
