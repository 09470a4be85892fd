#include "log/envelope.hpp"

#include <algorithm>

#include "log/log_time.hpp"
#include "log/phrases.hpp"

namespace unknot::tool::logs {
namespace {

std::string_view after(std::string_view text, std::size_t count) {
  return text.substr(std::min(count, text.size()));
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find(' '));
}

std::string_view without_colour(std::string_view text) {
  return text.starts_with("\x1b[") ? text.substr(text.find('m') + 1) : text;
}

bool starts_with_letter(std::string_view text) {
  return !text.empty() &&
         ((text[0] >= 'a' && text[0] <= 'z') || (text[0] >= 'A' && text[0] <= 'Z'));
}

/// "db-1  | "
void open_compose(Envelope& envelope) {
  const std::string_view line = without_colour(envelope.text);
  if (!starts_with_letter(line)) {
    return;
  }
  const std::string_view service = first_word(line);
  const std::size_t bar = line.find_first_not_of(' ', service.size());
  if (bar == std::string_view::npos || line[bar] != '|') {
    return;
  }
  const std::string_view rest = without_colour(line.substr(bar + 1));
  envelope.source = service;
  envelope.text = without_colour(after(rest, rest.starts_with(' ') ? 1 : 0));
}

/// 0 if there is none, or if it is the server's own, which has a space after its date.
std::size_t length_of_outer_time(std::string_view line) {
  if (after(line, 10).starts_with('T') && starts_like(line, "9999-99-99T99:99")) {
    return first_word(line).size();
  }
  if (!starts_with_letter(line)) {
    return 0;
  }
  if (starts_like(line, "___ _9 99:99:99")) {
    return 7 + first_word(line.substr(7)).size();
  }
  constexpr std::string_view with_weekday = "___ 9999-99-99 99:99:99 ";
  return starts_like(line, with_weekday)
             ? with_weekday.size() + first_word(line.substr(with_weekday.size())).size()
             : 0;
}

/// "[12-3] ", or "[12] " when the server does not number its entries or does not split them.
void open_numbering(Envelope& envelope) {
  const std::string_view word = first_word(envelope.text);
  if (!starts_like(word, "[9") || !word.ends_with(']') ||
      word.find_first_not_of("[0123456789-]") != std::string_view::npos) {
    return;
  }
  const std::size_t dash = word.find('-');
  envelope.part = dash == std::string_view::npos ? 0 : number_in(word.substr(dash + 1));
  envelope.text = after(envelope.text, word.size() + 1);
}

/// "dbhost postgres[123]: "
void open_syslog(Envelope& envelope) {
  const std::string_view line = envelope.text;
  const std::string_view host = first_word(line);
  const std::string_view tag = first_word(after(line, host.size() + 1));
  if (!tag.ends_with(':') || !starts_with_letter(tag) ||
      host.find('\t') != std::string_view::npos ||
      (!tag.ends_with("]:") && tag.find_first_of("abcdefghijklmnopqrstuvwxyz") > tag.size())) {
    return;
  }
  envelope.source = line.substr(0, host.size() + 1 + tag.find_first_of("[:"));
  envelope.writer = tag;
  envelope.text = after(line, host.size() + tag.size() + 2);
  envelope.is_syslog = true;
  open_numbering(envelope);
}

}  // namespace

Envelope open_envelope(std::string_view line) {
  Envelope envelope{.text = line};
  open_compose(envelope);
  const std::size_t length = length_of_outer_time(envelope.text);
  if (length == 0) {
    return envelope;
  }
  envelope.time = envelope.text.substr(0, length);
  envelope.text = after(envelope.text, length + 1);
  if (envelope.text.starts_with("stderr F") || envelope.text.starts_with("stdout F")) {
    envelope.text = after(envelope.text, 9);
  } else {
    open_syslog(envelope);
  }
  return envelope;
}

}  // namespace unknot::tool::logs
