// A job made by hand, to unit-test a handler with no server.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <unknot/worker.hpp>

namespace unknot {

class TestJob {
 public:
  struct Fields {
    std::string payload = "{}";
    int attempt = 1;
    std::int64_t id = 1;
    std::optional<Timestamp> tick{};
  };

  explicit TestJob(Fields fields);

  /// Pass this to the handler. Its complete() touches no table.
  [[nodiscard]] Job& job() { return job_; }
  /// Fires the job's stop token.
  void request_stop();

  [[nodiscard]] const std::string& result() const;
  [[nodiscard]] std::optional<std::chrono::milliseconds> snoozed_for() const;

 private:
  std::shared_ptr<detail::HeldJob> held_;
  Job job_;
};

}  // namespace unknot
