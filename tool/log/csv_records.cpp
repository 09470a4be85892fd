#include "log/csv_records.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "log/labels.hpp"
#include "log/phrases.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t no_end = std::string_view::npos;
constexpr std::string_view separators = ",;\t";
constexpr std::size_t most_columns = 200;
constexpr std::size_t longest_cell = 4U << 20U;

constexpr std::size_t csvlog_pid = 3;
constexpr std::size_t csvlog_severity = 11;

std::vector<Field> csvlog_columns(std::size_t first) {
  std::vector<Field> columns(first + 20, Field::other);
  for (const auto& [column, field] : {std::pair<std::size_t, Field>{0, Field::time},
                                      {csvlog_pid, Field::pid},
                                      {csvlog_severity, Field::severity},
                                      {12U, Field::sqlstate},
                                      {13U, Field::message},
                                      {14U, Field::detail},
                                      {18U, Field::context},
                                      {19U, Field::statement}}) {
    columns[first + column] = field;
  }
  return columns;
}

/// `text` starts inside a quoted field.
std::size_t closing_quote_in(std::string_view text) {
  std::size_t quote = text.find('"');
  while (quote != no_end && text.substr(quote).starts_with("\"\"")) {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

/// A session's id is two hexadecimal numbers, and two columns after the pid.
bool is_session_id(std::string_view text) {
  return text.find('.') == 8 && text.find_first_not_of("0123456789abcdef.") == no_end;
}

}  // namespace

bool CsvRecords::add(std::string_view line) {
  if (in_quotes_) {
    keep("\n");
    if (read_fields(line)) {
      if (!in_quotes_) {
        finish();
      }
      return true;
    }
    finish();
  }
  if (has_header_) {
    begin();
    std::ignore = read_fields(line);
  } else if (!start_csvlog(line)) {
    return false;
  }
  if (!in_quotes_) {
    finish();
  }
  return true;
}

bool CsvRecords::try_header(std::string_view line) {
  const auto is_message = [](Field field) {
    return field == Field::message || field == Field::weak_message;
  };
  const auto is_name = [](const std::string& cell) {
    return cell.size() < 100 && digits_in(cell) == 0 && cell.find(": ") == no_end;
  };
  separator_ =
      line.find_first_of(separators) == no_end ? ',' : line[line.find_first_of(separators)];
  begin();
  const bool is_whole = read_fields(line) && !in_quotes_;
  const auto names = std::span{cells_}.first(std::exchange(count_, 0));
  in_quotes_ = false;
  columns_.clear();
  std::ranges::transform(names, std::back_inserter(columns_), field_named);
  // A title such as "Log:" is no header.
  const bool is_table = names.size() > 1 || line.find("message") != no_end;
  has_header_ = is_whole && is_table && std::ranges::all_of(names, is_name) &&
                std::ranges::any_of(columns_, is_message) && !line.ends_with(':') &&
                !line.starts_with('{') && !line.starts_with('[');
  return has_header_;
}

void CsvRecords::finish() {
  in_quotes_ = false;
  record_.clear();
  for (std::size_t column = 0; column < std::min(count_, columns_.size()); ++column) {
    if (columns_[column] != Field::other) {
      record_.set(columns_[column], cells_[column]);
    }
  }
  // A row that is torn has its text in another column.
  for (std::size_t column = 0; column < count_ && record_.message().empty(); ++column) {
    record_.set(Field::other, cells_[column]);
  }
  if (std::exchange(count_, 0) > 0) {
    sink_(record_);
  }
}

/// A program that saved it again may have put a row number first, and changed the time's form.
bool CsvRecords::start_csvlog(std::string_view line) {
  const std::size_t first = line.substr(0, 40).find_first_of(separators);
  if (first == no_end ||
      !(is_digit(line[0]) || (line[0] == '"' && first > 1 && is_digit(line[1])))) {
    return false;
  }
  separator_ = line[first];
  begin();
  const bool is_sound = read_fields(line);
  for (std::size_t start = 0; start < 2 && start + csvlog_severity + 2 < count_; ++start) {
    const bool has_shape = label_ending(cells_[start + csvlog_severity]) ||
                           is_session_id(cells_[start + csvlog_pid + 2]);
    if (has_shape && digits_in(cells_[start + csvlog_pid]) > 0 &&
        cells_[start + csvlog_severity + 1].size() <= 10) {
      if (columns_.size() != start + 20 || columns_[start] != Field::time) {
        columns_ = csvlog_columns(start);
      }
      in_quotes_ = in_quotes_ && is_sound;
      return true;
    }
  }
  count_ = 0;
  in_quotes_ = false;
  return false;
}

void CsvRecords::begin() {
  count_ = 1;
  cells_.resize(most_columns);
  cells_.front().clear();
}

bool CsvRecords::read_fields(std::string_view text) {
  while (true) {
    if (!in_quotes_ && text.starts_with('"')) {
      in_quotes_ = true;
      text.remove_prefix(1);
    }
    const std::size_t end = in_quotes_ ? closing_quote_in(text) : text.find(separator_);
    const std::size_t separator = in_quotes_ && end != no_end ? end + 1 : end;
    if (separator < text.size() && text[separator] != separator_) {
      return false;
    }
    keep(text.substr(0, end));
    in_quotes_ = in_quotes_ && end == no_end;
    if (separator >= text.size()) {
      return true;
    }
    text.remove_prefix(separator + 1);
    count_ = std::min(count_ + 1, most_columns);
    cells_[count_ - 1].clear();
  }
}

void CsvRecords::keep(std::string_view text) {
  std::string& cell = cells_[count_ - 1];
  text = text.substr(0, longest_cell - std::min(cell.size(), longest_cell));
  for (std::size_t quote = in_quotes_ ? text.find('"') : no_end; quote != no_end;
       quote = text.find('"')) {
    cell.append(text.substr(0, quote + 1));
    text.remove_prefix(std::min(quote + 2, text.size()));
  }
  cell.append(text);
}

}  // namespace unknot::tool::logs
