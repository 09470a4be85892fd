// The flags of `record` that fit the server and the environment to a suite as it is, and the hints
// that name them when the suite cannot connect.
#pragma once

#include <mutex>
#include <set>

#include "capture/capture.hpp"
#include "cli/command.hpp"

namespace unknot::tool {

class SuiteFlags {
 public:
  std::vector<Flag> flags();
  /// Throws UsageError.
  void settle(const CommonFlags& common);

  [[nodiscard]] std::string locale() const { return locale_.value_or(""); }
  /// Makes the roles and databases there. Returns the conninfo for the first of each.
  [[nodiscard]] std::string furnish(const std::string& server) const;
  /// The options then refer to this object.
  void fill_in(CaptureOptions& options);

 private:
  [[nodiscard]] std::string hint_for(const FailedLogin& failure) const;
  void say_once(const std::string& text);

  std::vector<std::string> roles_;
  std::vector<std::string> databases_;
  std::optional<std::string> locale_;
  bool tls_ = false;
  std::vector<std::string> set_;
  std::vector<std::string> unset_;
  VariableChoice variables_;
  bool is_private_ = true;
  std::mutex mutex_;
  std::set<std::string> said_;
};

}  // namespace unknot::tool
