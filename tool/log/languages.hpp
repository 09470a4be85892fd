// What the server calls things, in each language that unknot reads.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

namespace unknot::tool::logs {

/// The word before the colon. The first three start an entry, and the others continue one.
enum class Label { log, error, other_severity, detail, context, statement, other_field };

enum class Phrase {
  // Messages of severity LOG. They give a pid, a mode, a lock, and milliseconds in two parts.
  still_waiting,
  acquired,
  detected_deadlock,
  other_lock_message,
  // Errors, and what may follow one.
  deadlock,
  lock_timeout,
  nowait_failure,
  serialization_failure,
  cancellation,  ///< matters only as the end of a wait
  position,
  // The lines of a deadlock's DETAIL.
  waits_for,
  process_query,
  // Locks.
  transaction,
  relation,
  tuple,
  advisory,
  speculative_insert,
  // The first line of CONTEXT. It ends with a block, an offset, some words and a table.
  at_key,
  at_row,
};

struct Language {
  std::string_view name;
  std::vector<std::pair<Label, std::string_view>> labels;
  /// Each is the start of a message, with %d for a number and %s for text.
  std::vector<std::pair<Phrase, std::string_view>> phrases;
};

/// Translations are partial, so one log can use several of these.
const std::vector<Language>& languages();

}  // namespace unknot::tool::logs
