#include "log/entry_reader.hpp"

#include "log/labels.hpp"
#include "log/log_time.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::string_view syslog_line_break = "#012";

}  // namespace

void EntryReader::add(std::string_view line) {
  ++lines_;
  if (passes_over_traffic(line)) {
    return;
  }
  is_blank_ = is_blank_ && line.find_first_not_of(" \t") == std::string_view::npos;
  const std::optional<std::string> inner = line_in_docker_record(line);
  const Envelope envelope = open_envelope(inner ? std::string_view{*inner} : line);

  const CsvRecords::Line in_csv = csv_.add(envelope.text, lines_);
  if (in_csv == CsvRecords::Line::first) {
    has_records_ = true;
    note_time(envelope.text.substr(0, envelope.text.find(',')));
  } else if (in_csv == CsvRecords::Line::other && envelope.is_syslog) {
    add_unsplit(envelope);
  } else if (in_csv == CsvRecords::Line::other) {
    add_opened(envelope);
  }
}

void EntryReader::finish() {
  csv_.finish();
  text_.finish();
}

TimeSpan EntryReader::span() const {
  TimeSpan span;
  span.include(time_in(first_time_));
  span.include(time_in(last_time_));
  return span;
}

/// Logged statements are nearly all of a busy log, and need no look for an envelope or a record.
bool EntryReader::passes_over_traffic(std::string_view line) {
  constexpr std::size_t date_length = 10;
  const bool starts_with_date =
      line.size() > date_length && is_digit(line.front()) && line[date_length] == ' ';
  if (!starts_with_date || has_records_ || !text_.is_between_incidents()) {
    return false;
  }
  const auto labelled = split_at_label(line, /*prefer_two_spaces=*/true);
  const bool is_traffic =
      labelled && labelled->label == Label::log &&
      (labelled->text.starts_with("duration: ") || labelled->text.starts_with("statement: "));
  if (is_traffic) {
    note_time(labelled->prefix);
  }
  return is_traffic;
}

void EntryReader::add_opened(const Envelope& line) {
  const auto time =
      line.text.starts_with('{') ? read_json_record(line.text, lines_, sink_) : std::nullopt;
  has_records_ = has_records_ || time.has_value();
  note_time(time ? time : text_.add(line, lines_));
}

/// With syslog_split_messages off, a whole entry is on one line.
void EntryReader::add_unsplit(Envelope line) {
  std::string_view rest = line.text;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = line.part == 0 ? rest.find(syslog_line_break) : std::string_view::npos;
    line.text = rest.substr(0, end);
    add_opened(line);
    rest.remove_prefix(std::min(line.text.size() + syslog_line_break.size(), rest.size()));
  }
}

void EntryReader::note_time(std::optional<std::string_view> text) {
  if (text && !text->empty()) {
    last_time_ = *text;
    if (first_time_.empty()) {
      first_time_ = last_time_;
    }
  }
}

}  // namespace unknot::tool::logs
