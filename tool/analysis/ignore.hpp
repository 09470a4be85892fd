#pragma once

#include <string>

#include "recording/recording.hpp"

namespace unknot::tool {

/// "app:GLOB", "tag:KEY=GLOB" or "sql:GLOB", in any letter case.
class IgnoreRule {
 public:
  /// Throws UsageError.
  explicit IgnoreRule(const std::string& text);

  /// By its application's name, or by any one of its statements.
  [[nodiscard]] bool matches(const std::string& application,
                             const std::vector<const Statement*>& statements) const;

 private:
  [[nodiscard]] bool fits(const std::string& text) const;

  std::string field_;
  std::string pattern_;
};

}  // namespace unknot::tool
