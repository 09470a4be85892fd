#include "log/records.hpp"

#include <array>
#include <map>
#include <utility>

#include <nlohmann/json.hpp>

#include "log/labels.hpp"
#include "log/log_time.hpp"
#include "log/phrases.hpp"
#include "values/utf8.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t no_end = std::string_view::npos;

enum CsvColumn : std::size_t {
  time_column = 0,
  pid_column = 3,
  severity_column = 11,
  sqlstate_column = 12,
  message_column = 13,
  detail_column = 14,
  context_column = 18,
  statement_column = 19,
};

/// `text` starts inside a quoted field.
std::size_t closing_quote_in(std::string_view text) {
  std::size_t quote = text.find('"');
  while (quote != no_end && text.substr(quote).starts_with("\"\"")) {
    quote = text.find('"', quote + 2);
  }
  return quote;
}

std::string with_single_quotes(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '"' ? 2U : 1U) {
    plain += text[at];
  }
  return plain;
}

/// Where the field at the start of `text` ends, if a comma follows it.
std::size_t end_of_field(std::string_view text) {
  const std::size_t quote = text.starts_with('"') ? closing_quote_in(text.substr(1)) : 0;
  return quote == no_end ? no_end : text.find(',', quote);
}

/// With its SQLSTATE, an error can be seen to be about locks in any language.
void require_known_language(const Entry& entry) {
  const bool has_cycle = entry.detail.find("ShareLock") != std::string::npos ||
                         entry.detail.find("ExclusiveLock") != std::string::npos;
  if (entry.kind == Phrase::deadlock && has_cycle && !match(Phrase::deadlock, entry.message)) {
    throw UnknownLanguage{entry.message};
  }
}

/// The plain values of an object, as far as it can be read.
std::map<std::string, std::string> json_fields(std::string_view line) {
  std::map<std::string, std::string> fields;
  std::string key;
  const auto note = [&](int depth, nlohmann::json::parse_event_t event,
                        const nlohmann::json& value) {
    if (depth == 1 && event == nlohmann::json::parse_event_t::key) {
      key = value.get<std::string>();
    } else if (depth == 1 && event == nlohmann::json::parse_event_t::value) {
      fields[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    return depth == 0 || event == nlohmann::json::parse_event_t::key ||
           event == nlohmann::json::parse_event_t::value;
  };
  std::ignore = nlohmann::json::parse(detail::valid_utf8(std::string{line}), note, false);
  return fields;
}

/// Up to the first quote, escaped or not. Inside a string, no key can be imitated.
std::optional<std::string_view> start_of_value(std::string_view line, std::string_view quoted_key) {
  const std::size_t key = line.find(quoted_key);
  const std::size_t quote = key == no_end ? no_end : line.find('"', key + quoted_key.size());
  if (quote == no_end) {
    return std::nullopt;
  }
  const std::string_view value = line.substr(quote + 1);
  return value.substr(0, value.find('"'));
}

}  // namespace

CsvRecords::Line CsvRecords::add(std::string_view line, std::size_t number) {
  if (in_quotes_) {
    keep("\n");
    if (read_fields(line)) {
      return Line::further;
    }
    finish();
  }
  return start(line, number) ? Line::first : Line::other;
}

void CsvRecords::finish() {
  in_quotes_ = false;
  if (std::optional<Entry> entry = std::exchange(entry_, std::nullopt)) {
    require_known_language(*entry);
    sink_(std::move(*entry));
  }
}

bool CsvRecords::start(std::string_view line, std::size_t number) {
  if (line.substr(0, 32).find(',') == no_end || !starts_like(line, "9999-99-99 99:99:99.999 ")) {
    return false;
  }
  std::array<std::string_view, message_column> fields;
  for (std::string_view& field : fields) {
    const std::size_t end = end_of_field(line);
    if (end == no_end) {
      return false;
    }
    field = line.substr(0, end);
    line.remove_prefix(end + 1);
  }
  if (fields[sqlstate_column].size() != 5 || digits_in(fields[pid_column]) == 0 ||
      !line.starts_with('"')) {
    return false;
  }
  const std::optional<Label> severity = label_ending(fields[severity_column]);
  if (!severity) {
    throw UnknownLanguage{fields[severity_column]};
  }
  const std::string_view message = line.substr(1, closing_quote_in(line.substr(1)));
  const bool may_matter = severity != Label::log || message.find(':') == no_end;
  if (const auto kind = may_matter ? kind_of_message(*severity, fields[sqlstate_column],
                                                     with_single_quotes(message))
                                   : std::nullopt) {
    entry_ = Entry{.kind = *kind,
                   .time = time_in(fields[time_column]),
                   .pid = number_in(fields[pid_column]),
                   .line = number};
  }
  column_ = message_column;
  if (!read_fields(line)) {
    finish();
  }
  return true;
}

bool CsvRecords::read_fields(std::string_view text) {
  while (true) {
    if (!in_quotes_ && text.starts_with('"')) {
      in_quotes_ = true;
      text.remove_prefix(1);
    }
    const std::size_t end = in_quotes_ ? closing_quote_in(text) : text.find(',');
    const std::size_t comma = in_quotes_ && end != no_end ? end + 1 : end;
    if (comma < text.size() && text[comma] != ',') {
      return false;
    }
    keep(text.substr(0, end));
    if (in_quotes_ && end == no_end) {
      return true;
    }
    in_quotes_ = false;
    if (comma >= text.size()) {
      finish();
      return true;
    }
    text.remove_prefix(comma + 1);
    ++column_;
  }
}

void CsvRecords::keep(std::string_view text) {
  if (!entry_) {
    return;
  }
  for (const auto& [column, field] :
       {std::pair{message_column, &Entry::message}, std::pair{detail_column, &Entry::detail},
        std::pair{context_column, &Entry::context},
        std::pair{statement_column, &Entry::statement}}) {
    if (column == column_) {
      append_to_field((*entry_).*field, with_single_quotes(text));
    }
  }
}

std::optional<std::string_view> read_json_record(std::string_view line, std::size_t number,
                                                 const EntrySink& sink) {
  const auto severity = start_of_value(line, R"("error_severity":)");
  if (!severity) {
    return std::nullopt;
  }
  // Parsing every line would take ten times as long.
  const std::string_view time = start_of_value(line, R"("timestamp":)").value_or("");
  const std::string_view message = start_of_value(line, R"("message":)").value_or("");
  if (severity == "LOG" && message.find(':') != no_end) {
    return time;
  }
  std::map<std::string, std::string> fields = json_fields(line);
  const auto kind = kind_of_message(label_ending(*severity).value_or(Label::other_severity),
                                    fields["state_code"], fields["message"]);
  if (kind) {
    Entry entry{
        .kind = *kind, .time = time_in(time), .pid = number_in(fields["pid"]), .line = number};
    append_to_field(entry.message, fields["message"]);
    append_to_field(entry.detail, fields["detail"]);
    append_to_field(entry.context, fields["context"]);
    append_to_field(entry.statement, fields["statement"]);
    require_known_language(entry);
    sink(std::move(entry));
  }
  return time;
}

std::optional<std::string> line_in_docker_record(std::string_view line) {
  if (!line.starts_with(R"({"log":)")) {
    return std::nullopt;
  }
  const std::string text = json_fields(line)["log"];
  return text.substr(0, text.find_last_not_of("\r\n") + 1);
}

}  // namespace unknot::tool::logs
