// The terminal, taken over for as long as this object lives.
#pragma once

#include <chrono>
#include <string_view>

#include "report/text.hpp"

struct screen;
struct _win_st;

namespace unknot::tool::watch {

class Screen {
 public:
  /// Other keys are their characters.
  enum Key : int { none = -1, up = -2, down = -3, page_up = -4, page_down = -5, hung_up = -6 };

  /// Throws UsageError.
  explicit Screen(bool colour);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  [[nodiscard]] int height() const;
  void blank();
  /// Made safe, and cut at the edge.
  void write(int row, std::string_view text, Tone tone, bool is_inverse = false);
  /// Shows what was written, and waits for a key.
  int next_key(std::chrono::milliseconds limit);

 private:
  screen* terminal_;
  _win_st* window_;
};

}  // namespace unknot::tool::watch
