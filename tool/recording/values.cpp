#include "recording/values.hpp"

#include <charconv>

#include <fmt/core.h>

#include "model/type_oids.hpp"
#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

// A cell is one byte of length, and then its value.
constexpr unsigned char null_cell = 255;
static_assert(Answer::longest_value < null_cell);

std::string hex_of(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) {
    digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return digits;
}

Value text_of(const Parameter& parameter) {
  if (!parameter.value || !parameter.is_binary) {
    return parameter.value;
  }
  const Value text = binary_as_text(*parameter.value, parameter.type);
  return text ? text : "\\x" + hex_of(*parameter.value);
}

}  // namespace

Value binary_as_text(std::string_view bytes, std::uint32_t type) {
  if ((type == oids::int2 || type == oids::int4 || type == oids::int8) && !bytes.empty()) {
    std::uint64_t number = static_cast<signed char>(bytes.front()) < 0 ? ~std::uint64_t{0} : 0;
    for (const char byte : bytes) {
      number = (number << 8U) | static_cast<unsigned char>(byte);
    }
    return std::to_string(static_cast<std::int64_t>(number));
  }
  if (type == oids::boolean && bytes.size() == 1) {
    return bytes.front() != 0 ? "t" : "f";
  }
  if (type == oids::uuid && bytes.size() == 16) {
    return hex_of(bytes).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
  }
  const bool is_text =
      type == oids::text || type == oids::varchar || type == oids::bpchar || type == oids::name;
  return is_text ? Value{bytes} : std::nullopt;
}

bool has_text_form(std::uint32_t type) {
  return binary_as_text(std::string(type == oids::uuid ? 16 : 1, '\0'), type).has_value();
}

void pack_cell(std::optional<std::string_view> value, std::string& cells) {
  const std::string_view kept = value.value_or("").substr(0, Answer::longest_value);
  cells += static_cast<char>(value ? kept.size() : null_cell);
  cells += kept;
}

std::vector<AnswerRow> rows_of(const Answer& answer) {
  std::vector<AnswerRow> rows;
  if (!answer.columns || answer.columns->empty()) {
    return rows;
  }
  for (std::string_view unread = answer.cells; !unread.empty();) {
    AnswerRow& row = rows.emplace_back();
    for (const AnswerColumn& column : *answer.columns) {
      const auto length = unread.empty() ? null_cell : static_cast<unsigned char>(unread.front());
      unread.remove_prefix(unread.empty() ? 0 : 1);
      const std::string_view bytes = unread.substr(0, length == null_cell ? 0 : length);
      unread.remove_prefix(bytes.size());
      const Value decoded = column.is_binary ? binary_as_text(bytes, column.type) : std::nullopt;
      row.push_back(length == null_cell ? Value{} : decoded.value_or(std::string{bytes}));
    }
  }
  return rows;
}

std::optional<std::size_t> row_count_of(const Answer& answer) {
  const std::string_view last = std::string_view{answer.tag}.substr(answer.tag.rfind(' ') + 1);
  std::size_t count = 0;
  const bool has_count = std::from_chars(last.begin(), last.end(), count).ec == std::errc{};
  return has_count ? std::optional{count} : std::nullopt;
}

std::vector<Value> values_of(const Statement& statement, const std::vector<Literal>& literals) {
  std::vector<Value> values;
  values.reserve(literals.size());
  for (const Literal& literal : literals) {
    const bool is_bound =
        literal.parameter >= 1 && literal.parameter <= statement.parameters.size();
    values.push_back(is_bound ? text_of(statement.parameters[literal.parameter - 1])
                              : literal.value_in(*statement.sql));
  }
  return values;
}

std::string sql_with_values(const Statement& statement) {
  if (statement.parameters.empty()) {
    return *statement.sql;
  }
  const std::vector<Literal> literals = literals_in(*statement.sql);
  const std::vector<Value> values = values_of(statement, literals);
  return with_literals(*statement.sql, literals, [&](std::size_t number) -> Value {
    if (literals[number].parameter == 0) {
      return std::nullopt;
    }
    return values[number] ? sql_literal(*values[number]) : "NULL";
  });
}

}  // namespace unknot::tool
