// `unknot replay`: runs a spec's permutations, and prints what isolationtester would.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "sql/spec.hpp"

namespace unknot::tool {

struct ReplayOptions {
  using Printer = std::function<void(std::string_view)>;

  std::string conninfo;
  /// isolationtester's standard output and standard error.
  Printer print;
  Printer warn;
  std::chrono::milliseconds step_limit = std::chrono::minutes{6};
};

/// Throws UsageError if a setup fails, and ReplayStuck where isolationtester would hang.
void replay(const Spec& spec, const ReplayOptions& options);

}  // namespace unknot::tool
