// Sends unknot's events to spdlog.
#include <chrono>
#include <memory>

#include <spdlog/spdlog.h>

#include <unknot/unknot.hpp>

namespace {

class LoggingObserver : public unknot::Observer {
 public:
  void on_attempt(const unknot::AttemptEvent& event) noexcept override {
    spdlog::info("{}: attempt {}", event.operation, event.attempt);
  }

  void on_retry(const unknot::RetryEvent& event) noexcept override {
    spdlog::warn("{}: retrying in {} us after: {}", event.operation, event.delay.count(),
                 event.cause.message());
  }

  void on_lock_requested(const unknot::LockEvent& event) noexcept override {
    spdlog::info("{}: wants {} key(s) of {} {}", event.operation, event.keys.size(), event.table,
                 event.mode);
  }

  void on_lock_acquired(const unknot::LockEvent& event) noexcept override {
    const bool slow = event.waited > std::chrono::seconds{1};
    spdlog::log(slow ? spdlog::level::warn : spdlog::level::debug,
                "{}: waited {} us for {} at {}:{}", event.operation, event.waited.count(),
                event.table, event.where.file_name(), event.where.line());
  }

  void on_order_violation(const unknot::OrderViolation& event) noexcept override {
    spdlog::error("{}: {}", event.operation, event.message);
  }

  void on_long_hold(const unknot::LongHoldEvent& event) noexcept override {
    spdlog::warn("{}: held locks for {} us, {} us of it outside the database", event.operation,
                 event.held.count(), event.outside_database.count());
  }
};

}  // namespace

int main() {
  spdlog::set_pattern("[%l] %v");
  unknot::Pool pool{"", {.observer = std::make_shared<LoggingObserver>()}};
  unknot::transact(pool, {.name = "checkout"}, [](unknot::Transaction& tx) {
    unknot::lock_rows(tx, "accounts", "id", {2, 1});
  });
}
