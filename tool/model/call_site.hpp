// Where in the user's files a statement comes from.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace unknot::tool {

struct CodeLine {
  std::string file{};  ///< relative to the repository, if it is in one
  std::size_t line = 0;
  std::string function{};
  /// The line and its neighbours, from number `excerpt_start` on. Empty if they could not be read.
  std::vector<std::string> excerpt{};
  std::size_t excerpt_start = 0;

  /// "pay.js:4".
  [[nodiscard]] std::string place() const { return file + ':' + std::to_string(line); }
  /// Without its indentation. Empty if it is not known.
  [[nodiscard]] std::string text() const {
    const std::size_t index = line - excerpt_start;
    const std::string whole = index < excerpt.size() ? excerpt[index] : "";
    return whole.substr(std::min(whole.find_first_not_of(" \t"), whole.size()));
  }
};

using SharedLine = std::shared_ptr<const CodeLine>;

struct CallSite {
  std::vector<SharedLine> stack{};  ///< the application's own frames, innermost first
  std::string test{};
  /// How many of the frames are those of a helper that sends whatever it is given.
  std::size_t helper_frames = 0;

  /// The one to change. Null if it is not known.
  [[nodiscard]] const CodeLine* line() const {
    return stack.empty() ? nullptr : stack.at(helper_frames).get();
  }
  /// "pay.js:4", or empty.
  [[nodiscard]] std::string place() const { return stack.empty() ? "" : line()->place(); }

  auto operator<=>(const CallSite&) const = default;
};

using SharedSite = std::shared_ptr<const CallSite>;

}  // namespace unknot::tool
