#include "ledger/statement_format.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/terminal.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view statement_columns = "{:>8}  {:20}  {:>14}  {:>14}  {:16}  {}\n";

std::string utc_time(Timestamp time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

std::string text_line(const HistoryLine& line) {
  std::string transfer = line.id;
  transfer += line.legs > 1 ? fmt::format(" (leg {} of {})", line.leg, line.legs) : "";
  transfer += line.reverses.empty() ? "" : ", reversing " + line.reverses;
  transfer += line.metadata.empty() ? "" : "  " + line.metadata;
  return printable(fmt::format(statement_columns, line.position, utc_time(line.created_at),
                               (line.change > 0 ? "+" : "") + line.change.to_string(),
                               line.balance ? line.balance->to_string() : "not kept",
                               on_one_line(line.other_account), on_one_line(transfer)));
}

std::string json_text(const nlohmann::ordered_json& value) {
  return value.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace);
}

/// The metadata goes in as the server printed it, since parsing would round its numbers.
std::string json_line(const HistoryLine& line) {
  using Json = nlohmann::ordered_json;
  std::string object =
      json_text({{"position", line.position},
                 {"time", utc_time(line.created_at)},
                 {"id", line.id},
                 {"leg", line.leg},
                 {"legs", line.legs},
                 {"other_account", line.other_account},
                 {"change", line.change.to_string()},
                 {"balance", line.balance ? Json(line.balance->to_string()) : nullptr},
                 {"reverses", line.reverses.empty() ? nullptr : Json(line.reverses)}});
  object.pop_back();
  return fmt::format("\n  {},\"metadata\":{}}}", object,
                     line.metadata.empty() ? "null" : line.metadata);
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
std::string csv_text(std::string_view text) {
  const std::size_t start = text.find_first_not_of(' ');
  const bool is_formula =
      start != std::string_view::npos && text.find_first_of("=+-@\t\r\n") == start;
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char c : text) {
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell + '"';
}

std::string csv_line(const HistoryLine& line) {
  return fmt::format("{},{},{},{},{},{},{},{},{},{}\n", line.position, utc_time(line.created_at),
                     csv_text(line.id), line.leg, line.legs, csv_text(line.other_account),
                     line.change.to_string(), line.balance ? line.balance->to_string() : "",
                     csv_text(line.reverses), csv_text(line.metadata));
}

}  // namespace

StatementFormat statement_format(std::string_view name, const std::string& account) {
  if (name == "json") {
    return {.head = fmt::format(R"({{"account":{},"lines":[)", json_text(account)),
            .line = json_line,
            .separator = ",",
            .tail = "\n]}\n"};
  }
  if (name == "csv") {
    return {.head = "position,time,id,leg,legs,other_account,change,balance,reverses,metadata\n",
            .line = csv_line};
  }
  return {.head = fmt::format(statement_columns, "Position", "Time", "Change", "Balance",
                              "Other account", "Transfer"),
          .line = text_line};
}

}  // namespace unknot::tool
