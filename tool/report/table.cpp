#include "report/table.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "report/terminal.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t widest_cell = 50;

std::string cell_text(const nlohmann::ordered_json& value) {
  if (value.is_null()) {
    return "";
  }
  return value.is_string() ? printable(value.get<std::string>()) : value.dump();
}

}  // namespace

std::string rows_as_table(const nlohmann::ordered_json& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& heading : rows.front().items()) {
    std::vector<std::string> cells{heading.key()};
    for (const auto& row : rows) {
      const std::string text = cell_text(row.at(heading.key()));
      cells.push_back(shortened(text.substr(0, text.find('\n')), widest_cell));
    }
    const std::size_t width = width_of(std::ranges::max(cells, {}, width_of));
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += cells[line] + std::string(width + 2 - width_of(cells[line]), ' ');
    }
  }
  std::string table;
  for (const std::string& line : lines) {
    table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return table;
}

std::string fields_as_table(const nlohmann::ordered_json& object) {
  std::string table;
  for (const auto& field : object.items()) {
    if (const std::string text = cell_text(field.value()); !field.value().is_null()) {
      table +=
          fmt::format("{:<15}{}\n", field.key(), text.substr(0, text.find_last_not_of('\n') + 1));
    }
  }
  return table;
}

}  // namespace unknot::tool
