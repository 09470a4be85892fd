// An observer that keeps what it hears.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <unknot/observer.hpp>

namespace unknot::test {

using Lines = std::vector<std::string>;

class Recorder : public Observer {
 public:
  /// Those since the last call.
  Lines take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(lines_, {});
  }

  std::vector<std::chrono::microseconds> delays() {
    const std::scoped_lock lock{mutex_};
    return delays_;
  }

  std::chrono::microseconds last_wait() {
    const std::scoped_lock lock{mutex_};
    return last_wait_;
  }

  void on_attempt(const AttemptEvent& event) noexcept override {
    const std::scoped_lock lock{mutex_};
    lines_.push_back(fmt::format("{} attempt {}", event.operation, event.attempt));
  }

  void on_retry(const RetryEvent& event) noexcept override {
    const std::scoped_lock lock{mutex_};
    lines_.push_back(fmt::format("{} retry {}", event.operation, event.cause.sqlstate()));
    delays_.push_back(event.delay);
  }

  void on_lock_requested(const LockEvent& event) noexcept override { note("asks", event); }
  void on_lock_acquired(const LockEvent& event) noexcept override { note("gains", event); }

  void on_order_violation(const OrderViolation& /*event*/) noexcept override {
    const std::scoped_lock lock{mutex_};
    lines_.emplace_back("violation");
  }

 private:
  void note(std::string_view verb, const LockEvent& event) {
    const std::scoped_lock lock{mutex_};
    std::string line = fmt::format("{} {} {} {}", event.operation, verb, event.mode, event.table);
    for (const Key& key : event.keys) {
      line += ' ' + key.to_string();
    }
    lines_.push_back(line);
    last_wait_ = event.waited;
  }

  std::mutex mutex_;
  Lines lines_;
  std::vector<std::chrono::microseconds> delays_;
  std::chrono::microseconds last_wait_{};
};

}  // namespace unknot::test
