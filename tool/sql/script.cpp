#include "sql/script.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include <unknot/error.hpp>

#include "sql/tokens.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

constexpr std::array<std::string_view, 9> harmless_commands{
    "\\restrict", "\\unrestrict", "\\connect", "\\c",       "\\echo",
    "\\timing",   "\\pset",       "\\x",       "\\encoding"};

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

bool is_psql_command(std::string_view line) {
  return line.size() > 1 && line[0] == '\\' &&
         std::isalpha(static_cast<unsigned char>(line[1])) != 0;
}

bool starts_copy_rows(std::string_view line) {
  constexpr std::string_view ending = "from stdin;";
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  return line.size() >= ending.size() &&
         lower_case(std::string{line.substr(line.size() - ending.size())}) == ending;
}

/// COPY's escapes are those of an E'' string, but for \v, \u and \N.
std::string copy_row_as_values(std::string_view row) {
  std::vector<std::string> values{""};
  for (std::size_t at = 0; at < row.size(); ++at) {
    if (row[at] == '\t') {
      values.emplace_back();
    } else if (row[at] == '\\' && at + 1 < row.size()) {
      const char escaped = row[++at];
      const bool is_plain = escaped == 'u' || escaped == 'U';
      values.back() +=
          escaped == 'v' ? "\\013" : fmt::format("{}{}", is_plain ? "" : "\\", escaped);
    } else {
      values.back().append(row[at] == '\'' || row[at] == '\\' ? 2 : 1, row[at]);
    }
  }
  for (std::string& value : values) {
    value = value == "\\N" ? "NULL" : fmt::format("E'{}'", value);
  }
  return fmt::format("({})", fmt::join(values, ", "));
}

class ScriptReader {
 public:
  ScriptReader(std::string_view text, const std::string& file)
      : rest_(text), file_(file), unscanned_(text.data()) {}

  std::vector<SqlBlock> read() {
    while (!rest_.empty()) {
      const std::string_view line = next_line();
      // Either may be mere text inside a literal, in which case what precedes does not scan.
      if (is_psql_command(line) && add_statements_until(line.data())) {
        require_harmless(line);
        resume();
      } else if (starts_copy_rows(line) && add_statements_until(rest_.data())) {
        add_copy_rows();
        resume();
      }
    }
    if (!add_statements_until(rest_.data())) {
      const SqlScan scan = scan_sql({unscanned_, rest_.data()});
      throw UsageError{{.message = fmt::format("{}:{}: {}", file_,
                                               unscanned_line_ + scan.error_line, *scan.error)}};
    }
    return std::move(statements_);
  }

 private:
  std::string_view next_line() {
    ++line_;
    return take_line(rest_);
  }

  void resume() {
    unscanned_ = rest_.data();
    unscanned_line_ = line_ + 1;
  }

  bool add_statements_until(const char* end) {
    const SqlScan scan = scan_sql({unscanned_, end});
    const char* counted = unscanned_;
    std::size_t line = unscanned_line_;
    for (const std::string_view statement : split_statements(scan.tokens)) {
      line += static_cast<std::size_t>(std::count(counted, statement.data(), '\n'));
      counted = statement.data();
      statements_.push_back({std::string{statement}, file_, line});
    }
    return !scan.error;
  }

  void require_harmless(std::string_view line) const {
    const std::string_view command = line.substr(0, line.find_first_of(" \t"));
    if (std::ranges::count(harmless_commands, command) == 0 &&
        !line.starts_with("\\set ON_ERROR_STOP")) {
      throw UsageError{
          {.message = fmt::format("{}:{}: {} is a command of psql, not SQL", file_, line_, command),
           .hint = "Write plain SQL with real values. For several files, repeat --schema."}};
    }
  }

  void add_copy_rows() {
    const std::string copy = statements_.empty() ? "" : statements_.back().sql;
    const std::vector<SqlToken> tokens = scan_sql(copy).tokens;
    if (tokens.size() < 4 || tokens.front().word() != "copy" || tokens.back().word() != "stdin") {
      return;  // it was the end of a comment
    }
    std::vector<std::string> rows;
    for (std::string_view row; !rest_.empty() && (row = next_line()) != "\\.";) {
      rows.push_back(copy_row_as_values(row));
    }
    if (rows.empty()) {
      statements_.pop_back();
      return;
    }
    const std::string_view target{tokens[1].text.begin(), tokens[tokens.size() - 3].text.end()};
    statements_.back().sql = fmt::format("INSERT INTO {} OVERRIDING SYSTEM VALUE VALUES\n{}",
                                         target, fmt::join(rows, ",\n"));
  }

  std::string_view rest_;
  const std::string& file_;
  std::size_t line_ = 0;
  const char* unscanned_;
  std::size_t unscanned_line_ = 1;
  std::vector<SqlBlock> statements_;
};

}  // namespace

std::vector<SqlBlock> split_script(std::string_view text, const std::string& file) {
  return ScriptReader{text, file}.read();
}

}  // namespace unknot::tool
