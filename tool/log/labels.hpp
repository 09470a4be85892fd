// Finds where a line's prefix ends, with no knowledge of log_line_prefix.
#pragma once

#include <optional>
#include <string_view>

#include "log/languages.hpp"

namespace unknot::tool::logs {

/// Its views are parts of the line.
struct LabelledLine {
  Label label;
  std::string_view prefix;
  std::string_view text;
  /// As the server writes it. Drivers, and text that has been through a web page, have one.
  bool has_two_spaces;
};

/// At the first label with the server's two spaces, or else at the first. So one inside a user's
/// name, or one that a wrapper added, is passed over.
std::optional<LabelledLine> split_at_label(std::string_view line);

/// The label that `text` ends with.
std::optional<Label> label_ending(std::string_view text);

/// The label of a line that is shaped like the server's, in a language that is not known.
std::optional<std::string_view> unknown_label_in(std::string_view line);

}  // namespace unknot::tool::logs
