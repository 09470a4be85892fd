// For your tests: PoolOptions::fail_first_attempts makes transactions run more than once, so that
// a callable which is unsafe to rerun shows itself.
#pragma once

namespace unknot {

namespace detail {
struct Access;
}

class FailAt {
 public:
  /// In place of the callable's nth call of exec(), counted from 1. If it makes fewer, at COMMIT.
  static constexpr FailAt exec(int nth) { return FailAt{nth}; }
  /// After the callable has returned.
  static constexpr FailAt commit() { return FailAt{0}; }

 private:
  friend struct detail::Access;
  explicit constexpr FailAt(int nth_exec) : nth_exec_(nth_exec) {}

  int nth_exec_;
};

}  // namespace unknot
