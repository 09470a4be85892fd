// What the server calls things, in every language that it speaks. The words are in phrases.tsv.
#pragma once

#include <string>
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
  // The first line of CONTEXT. It gives a block, an offset and a table.
  at_key,
  at_row,
};

/// Translations are partial, so one log can mix languages, and they are not told apart.
struct Vocabulary {
  std::vector<std::pair<Label, std::string_view>> labels;
  std::vector<std::pair<Phrase, std::string>> phrases;
};

/// The longest come first, since one can be part of another.
const Vocabulary& vocabulary();

}  // namespace unknot::tool::logs
