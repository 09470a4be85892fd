#include "log/text_entries.hpp"

#include <algorithm>
#include <ranges>

#include "log/log_time.hpp"
#include "log/phrases.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t most_sources = 1000;
constexpr std::size_t most_entries_at_once = 64;
constexpr std::size_t most_doubtful_entries = 1000;
constexpr std::size_t tab_width = 8;
constexpr std::string_view syslog_tab = "#011";

std::size_t indent_of(std::string_view text) {
  return std::min(text.find_first_not_of(' '), text.size());
}

bool starts_with_tab(std::string_view text) {
  return text.starts_with('\t') || text.starts_with(syslog_tab);
}

std::string without_indent(std::string_view text) {
  std::string line{text};
  for (std::size_t at = 0; line.compare(at, syslog_tab.size(), syslog_tab) == 0 && at < 20; ++at) {
    line.replace(at, syslog_tab.size(), "\t");
  }
  return line.substr(line.starts_with('\t') ? 1 : std::min(indent_of(line), tab_width));
}

/// "[1234]", or a session id, whose second part is the pid in hexadecimal.
std::uint32_t pid_in(std::string_view prefix) {
  for (std::size_t at = 0; at < prefix.size(); ++at) {
    const std::string_view rest = prefix.substr(at + 1);
    if (prefix[at] == '[' && digits_in(rest) > 0) {
      return number_in(rest);
    }
    if (prefix[at] == '.' && at >= 8 &&
        prefix.substr(at - 8, 8).find_first_not_of("0123456789abcdef") == std::string_view::npos) {
      return number_in(rest, 16);
    }
  }
  return 0;
}

/// A verbose log puts it before the message.
std::string_view sqlstate_before(std::string_view text) {
  const bool has_one = starts_like(text, "_____: ") &&
                       text.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5;
  return text.substr(0, has_one ? 5 : 0);
}

}  // namespace

std::optional<std::string_view> TextEntries::add(const Envelope& line, std::size_t number) {
  Source& source = source_of(line);
  if (starts_with_tab(line.text)) {
    source.uses_tabs = source.is_server;
    continue_field(line);
    return std::nullopt;
  }
  const auto labelled = split_at_label(line.text, source.uses_two_spaces);
  if (continues(line, labelled, source)) {
    continue_field(line);
    return std::nullopt;
  }
  if (!labelled) {
    add_unlabelled(line, number, source);
    return std::nullopt;
  }
  learn(line, *labelled, source);
  if (labelled->label > Label::other_severity) {
    start_field(line, *labelled);
    return std::nullopt;
  }
  start_entry(line, *labelled, number);
  return line.time.empty() ? labelled->prefix : line.time;
}

void TextEntries::finish() {
  for (Gathering& gathering : gathering_) {
    gathering.is_open = false;
  }
  pass_on_entries();
  settle_doubtful_entries();
}

TextEntries::Source& TextEntries::source_of(const Envelope& line) {
  if (line.source.empty()) {
    return bare_source_;
  }
  if (const auto known = sources_.find(line.source); known != sources_.end()) {
    return known->second;
  }
  return sources_.size() < most_sources ? sources_[std::string{line.source}] : bare_source_;
}

TextEntries::Gathering* TextEntries::open_entry_of(const Envelope& line) {
  for (Gathering& gathering : gathering_ | std::views::reverse) {
    if (gathering.is_open && gathering.writer == line.writer &&
        gathering.entry.source == line.source) {
      return &gathering;
    }
  }
  return nullptr;
}

/// A query's text can imitate an entry, and only the indent that the server gave it tells. But a
/// prefix can start with spaces too, and a paste can be indented as a whole.
bool TextEntries::continues(const Envelope& line, const std::optional<LabelledLine>& labelled,
                            const Source& source) {
  if (line.part > 0) {
    const bool is_field = labelled && labelled->label > Label::other_severity &&
                          indent_of(line.text) < source.indent.value_or(0) + tab_width;
    return line.part > 1 && !is_field;
  }
  const std::size_t indent = indent_of(line.text);
  if (!source.indent || indent <= *source.indent || source.uses_tabs) {
    return false;
  }
  const bool is_padding =
      labelled && labelled->has_two_spaces &&
      (labelled->prefix.size() == source.prefix_length || indent == *source.indent + 1);
  return !is_padding;
}

void TextEntries::learn(const Envelope& line, const LabelledLine& labelled, Source& source) {
  const bool only_servers_write_it =
      labelled.label == Label::log || labelled.label == Label::statement;
  if (only_servers_write_it && !source.is_server) {
    const bool is_shaped_right = labelled.has_two_spaces || labelled.prefix.empty() ||
                                 time_in(labelled.prefix).has_value() || line.part > 0;
    source.is_server = is_shaped_right;
    source.uses_two_spaces = is_shaped_right && labelled.has_two_spaces;
    has_server_ = has_server_ || is_shaped_right;
  }
  is_recognised_ =
      is_recognised_ || has_server_ || (labelled.label == Label::error && labelled.has_two_spaces);
  source.indent = indent_of(line.text);
  source.prefix_length = labelled.prefix.size();
}

void TextEntries::add_unlabelled(const Envelope& line, std::size_t number, const Source& source) {
  if (const auto label = unknown_label_in(line.text)) {
    throw UnknownLanguage{
        line.text.substr(static_cast<std::size_t>(label->data() - line.text.data()))};
  }
  if (const auto message = source.is_server ? std::nullopt : driver_message_in(line.text)) {
    const std::string_view prefix =
        line.text.substr(0, static_cast<std::size_t>(message->data() - line.text.data()));
    start_entry(line, {Label::error, prefix, *message, false}, number);
  } else if (!line.text.empty()) {
    continue_field(line);  // a client does not indent
  }
}

void TextEntries::start_entry(const Envelope& line, const LabelledLine& labelled,
                              std::size_t number) {
  if (Gathering* previous = gathering_.empty() ? nullptr : open_entry_of(line)) {
    previous->is_open = false;
    pass_on_entries();
  }
  const std::string_view sqlstate = sqlstate_before(labelled.text);
  const std::string_view message = labelled.text.substr(sqlstate.empty() ? 0 : 7);
  const std::optional<Phrase> kind = kind_of_message(labelled.label, sqlstate, message);
  if (!kind) {
    return;
  }
  is_recognised_ = true;
  Entry entry{.kind = *kind,
              .time = time_in(labelled.prefix),
              .pid = pid_in(line.part > 0 ? line.writer : labelled.prefix),
              .source = std::string{line.source},
              .line = number};
  entry.time = entry.time ? entry.time : time_in(line.time);
  append_to_field(entry.message, message);
  gathering_.push_back({.entry = std::move(entry), .writer = std::string{line.writer}});
  pass_on_entries();
}

void TextEntries::start_field(const Envelope& line, const LabelledLine& labelled) {
  Gathering* gathering = open_entry_of(line);
  if (gathering == nullptr) {
    return;
  }
  gathering->field = nullptr;
  for (const auto& [label, field] :
       {std::pair{Label::detail, &Entry::detail}, std::pair{Label::context, &Entry::context},
        std::pair{Label::statement, &Entry::statement}}) {
    if (label == labelled.label && (gathering->entry.*field).empty()) {
      gathering->field = field;
      append_to_field(gathering->entry.*field, labelled.text);
    }
  }
}

void TextEntries::continue_field(const Envelope& line) {
  Gathering* gathering = open_entry_of(line);
  if (gathering == nullptr || gathering->field == nullptr) {
    return;
  }
  // Syslog splits a long line, before a space if it can.
  const bool is_same_line = line.part > 0 && !line.text.empty() && !starts_with_tab(line.text) &&
                            indent_of(line.text) < tab_width;
  append_to_field(gathering->entry.*gathering->field,
                  is_same_line ? std::string{line.text} : '\n' + without_indent(line.text));
}

void TextEntries::pass_on_entries() {
  while (!gathering_.empty() &&
         (!gathering_.front().is_open || gathering_.size() > most_entries_at_once)) {
    Entry entry = std::move(gathering_.front().entry);
    gathering_.pop_front();
    if (entry.source.empty() || source_of({.source = entry.source}).is_server) {
      sink_(std::move(entry));
    } else {
      doubtful_.push_back(std::move(entry));
    }
  }
  if (doubtful_.size() > most_doubtful_entries) {
    settle_doubtful_entries();
  }
}

void TextEntries::settle_doubtful_entries() {
  for (Entry& entry : doubtful_) {
    if (!has_server_ || source_of({.source = entry.source}).is_server) {
      sink_(std::move(entry));
    }
  }
  doubtful_.clear();
}

}  // namespace unknot::tool::logs
