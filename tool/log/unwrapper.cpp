#include "log/unwrapper.hpp"

#include <algorithm>
#include <utility>

#include "log/log_time.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t longest_copied_json = 64U << 10U;

std::string_view without_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

/// Not "[1234] LOG:", nor "{ code: '40P01' }".
bool starts_json(std::string_view text) {
  text = without_spaces(text);
  while (text.starts_with('[')) {
    text = without_spaces(text.substr(1));
    if (text.empty() || text.starts_with('"')) {
      return true;
    }
  }
  return text.starts_with('{') && (without_spaces(text.substr(1)).empty() ||
                                   without_spaces(text.substr(1)).starts_with('"'));
}

std::string_view without_colour(std::string_view text, std::string& scratch) {
  if (text.substr(0, 100).find('\x1b') == std::string_view::npos) {
    return text;
  }
  scratch.clear();
  for (std::size_t start = text.find("\x1b["); start != std::string_view::npos;
       start = text.find("\x1b[")) {
    scratch.append(text.substr(0, start));
    text.remove_prefix(std::min(text.find_first_not_of("0123456789;", start + 2), text.size() - 1) +
                       1);
  }
  return scratch.append(text);
}

/// Nearly every line of a server's own file: it has no wrapper, and is not csvlog.
bool is_plainly_bare(std::string_view text) {
  constexpr std::size_t after_zone = 34;
  if (text.size() <= after_zone || !is_digit(text[0]) || text[4] != '-' || text[10] != ' ') {
    return !text.empty() && text[0] == '\t';
  }
  return std::none_of(text.begin() + 19, text.begin() + after_zone,
                      [](char byte) { return byte == ',' || byte == ';' || byte == '\t'; });
}

}  // namespace

Unwrapper::Unwrapper(LineReader& lines, Sink sink)
    : lines_(lines), sink_(std::move(sink)), csv_([this](const Record& record) {
        starts_unit_ = true;
        is_in_csv_record_ = true;
        open_record(record, {.source = csv_source_, .line_number = csv_line_}, most_layers - 2);
        is_in_csv_record_ = false;
      }) {}

bool Unwrapper::read_some() {
  const std::optional<std::string_view> text = unread_ ? std::exchange(unread_, {}) : lines_.next();
  if (!text) {
    csv_.finish();
    return false;
  }
  const bool is_first = is_blank_ && text->find_first_not_of(" \t") != std::string_view::npos;
  is_blank_ = is_blank_ && !is_first;
  starts_unit_ = true;
  const Envelope line{.text = *text, .line_number = lines_.number()};
  is_bare_ = !csv_.expects_more() && is_plainly_bare(*text);
  if (is_bare_) {
    sink_(line, true);
  } else if (!is_first || !csv_.try_header(*text)) {
    open_line(line, 0);
  }
  while (!unread_ && lines_.is_cut() && lines_.next()) {
  }
  return true;
}

void Unwrapper::open_line(Envelope line, std::size_t depth) {
  if (depth == most_layers) {
    pass_on(line);
    return;
  }
  if (line.text.starts_with("{\"") && !csv_.expects_more()) {  // it has no wrapper, nor is it CSV
    if (!open_json(line, depth)) {
      pass_on(line);
    }
    return;
  }
  const bool is_bare_csv = !is_in_csv_record_ && csv_.expects_more() && csv_source_.empty();
  if (!is_bare_csv) {
    line.text = without_colour(line.text, layers_.at(depth).without_colour);
    open_envelope(line);
  }
  if (!is_in_csv_record_) {
    if (!csv_.is_in_record()) {
      csv_source_ = line.source;
      csv_line_ = line.line_number;
    }
    if (line.source == csv_source_ && csv_.add(line.text)) {
      return;
    }
  }
  if (!starts_json(line.text) || !open_json(line, depth)) {
    pass_on(line);
  }
}

/// Returns false if the line is to be read as text after all.
bool Unwrapper::open_json(const Envelope& line, std::size_t depth) {
  // Only a document with no wrapper can go on in the next line, which takes the place of this one.
  const bool may_go_on = depth == 0 && line.source.empty() && line.time.empty();
  const bool is_all_here =
      !may_go_on || (line.text.starts_with("{\"") && line.text.ends_with('}') &&
                     line.text.size() < longest_copied_json && !lines_.is_cut());
  bool has_gone_on = false;
  bool is_at_line_break = false;
  std::string_view piece = line.text;
  const auto more = [&]() -> std::optional<std::string_view> {
    is_at_line_break = !is_at_line_break && !lines_.is_cut();
    if (is_at_line_break) {
      return "\n";
    }
    has_gone_on = true;
    const std::optional<std::string_view> next = lines_.next();
    piece = next.value_or("");
    return next;
  };
  const std::size_t records_before = records_;
  const auto sink = [&](const Record& record) {
    Envelope around = line;
    around.line_number = has_gone_on ? lines_.number() : line.line_number;
    starts_unit_ = starts_unit_ || depth == 0;
    open_record(record, around, depth);
  };
  const auto [is_whole, rest] = layers_.at(depth).json.read(
      line.text, is_all_here ? JsonRecords::More{} : std::ref(more), std::ref(sink));
  const bool had_records = records_ > records_before;
  if (!is_whole && had_records && broken_line_ == 0) {
    broken_line_ = lines_.number();
  }
  if (may_go_on && is_whole) {  // more documents may follow in the same line
    const std::string_view next = rest.substr(std::min(rest.find_first_not_of(", "), rest.size()));
    unread_ = starts_json(next) ? std::optional{next} : std::nullopt;
  } else if (has_gone_on && !is_at_line_break) {
    unread_ = piece;
  }
  return had_records || has_gone_on;
}

void Unwrapper::open_record(const Record& record, Envelope around, std::size_t depth) {
  std::string_view text = as_log_lines(record, around, layers_.at(depth).text);
  records_ += text.empty() ? 0U : 1U;
  const bool is_made_here = text.data() == layers_.at(depth).text.data();
  while (!text.empty()) {
    around.text = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(around.text.size() + 1, text.size()));
    around.text.remove_suffix(around.text.ends_with('\r') ? 1 : 0);
    if (is_made_here || (is_plainly_bare(around.text) && !csv_.is_in_record())) {
      pass_on(around);
    } else {
      open_line(around, depth + 1);
    }
  }
}

/// With syslog_split_messages off, a whole entry is on one line.
void Unwrapper::pass_on(Envelope line) {
  constexpr std::string_view syslog_line_break = "#012";
  std::string_view rest = line.text;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = line.is_syslog && line.part == 0 ? rest.find(syslog_line_break) : std::string_view::npos;
    line.text = rest.substr(0, end);
    sink_(line, std::exchange(starts_unit_, false));
    rest.remove_prefix(std::min(line.text.size() + syslog_line_break.size(), rest.size()));
  }
}

}  // namespace unknot::tool::logs
