#include "log/languages.hpp"

#include <algorithm>
#include <map>

#include <log_phrases.hpp>

namespace unknot::tool::logs {
namespace {

Vocabulary read_vocabulary(std::string_view table) {
  using enum Label;
  using enum Phrase;
  const std::map<std::string_view, Label> labels{{"log", log},
                                                 {"error", error},
                                                 {"other_severity", other_severity},
                                                 {"detail", detail},
                                                 {"context", context},
                                                 {"statement", statement},
                                                 {"other_field", other_field}};
  const std::map<std::string_view, Phrase> phrases{{"still_waiting", still_waiting},
                                                   {"acquired", acquired},
                                                   {"detected_deadlock", detected_deadlock},
                                                   {"other_lock_message", other_lock_message},
                                                   {"deadlock", deadlock},
                                                   {"lock_timeout", lock_timeout},
                                                   {"nowait_failure", nowait_failure},
                                                   {"serialization_failure", serialization_failure},
                                                   {"cancellation", cancellation},
                                                   {"position", position},
                                                   {"waits_for", waits_for},
                                                   {"process_query", process_query},
                                                   {"transaction", transaction},
                                                   {"relation", relation},
                                                   {"tuple", tuple},
                                                   {"advisory", advisory},
                                                   {"speculative_insert", speculative_insert},
                                                   {"at_key", at_key},
                                                   {"at_row", at_row}};

  Vocabulary words;
  for (; !table.empty(); table.remove_prefix(table.find('\n') + 1)) {
    const std::string_view row = table.substr(0, table.find('\n'));
    const std::string_view kind = row.substr(0, row.find('\t'));
    if (labels.contains(kind)) {
      words.labels.emplace_back(labels.at(kind), row.substr(kind.size() + 1));
    } else if (!row.starts_with('#')) {
      std::string pattern{row.substr(kind.size() + 1)};
      if (const std::size_t line_break = pattern.find("\\n"); line_break != std::string::npos) {
        pattern.replace(line_break, 2, "\n");
      }
      words.phrases.emplace_back(phrases.at(kind), std::move(pattern));
    }
  }
  const auto length = [](const auto& word) { return word.second.size(); };
  std::ranges::stable_sort(words.labels, std::greater{}, length);
  std::ranges::stable_sort(words.phrases, std::greater{}, length);
  return words;
}

}  // namespace

const Vocabulary& vocabulary() {
  static const Vocabulary words = read_vocabulary(log_phrases.front().second);
  return words;
}

}  // namespace unknot::tool::logs
