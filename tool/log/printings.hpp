// A client often prints one error several times: in a log line, in a traceback, and again for each
// exception that wraps it. Each printing has a style of its own, so a style that comes round again
// is the next error.
#pragma once

#include <set>
#include <string>

#include "log/entry.hpp"
#include "log/labels.hpp"

namespace unknot::tool::logs {

struct Printing {
  std::string style{};  ///< what stands before the error's words, less its digits
  bool names_exception = false;
  bool is_chained = false;  ///< a runtime has said that it wraps the last one, or is its cause

  static Printing of(const LabelledLine& line, bool is_chained);
};

/// Whether a line is how a runtime says that the next error is the same one, wrapped or unwrapped.
bool chains_errors(std::string_view line);

/// The printings so far of the latest error.
class Printings {
 public:
  void start(const Entry& error, const Printing& printing);
  /// If `next` is `error` printed again, gives `error` what it lacks of that, and returns true.
  bool absorb(Entry& error, const Entry& next, const Printing& printing);

 private:
  std::set<std::string> styles_;
  std::size_t last_line_ = 0;
};

}  // namespace unknot::tool::logs
