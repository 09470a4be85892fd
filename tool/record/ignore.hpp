#pragma once

#include <string>

#include "record/recording.hpp"

namespace unknot::tool {

/// "app:GLOB", "tag:KEY=GLOB" or "sql:GLOB", in any letter case.
class IgnoreRule {
 public:
  /// Throws UsageError.
  explicit IgnoreRule(const std::string& text);

  /// By its application's name, or by any one of its statements.
  [[nodiscard]] bool matches(const Sample& sample) const;

 private:
  [[nodiscard]] bool fits(const std::string& text) const;

  std::string field_;
  std::string pattern_;
};

}  // namespace unknot::tool
