// Why a deadlock happens and what would remove it, for `check`, `record` and `log` alike. It is a
// function of the deadlock's typed locks, and says as much as those allow: a log has only the
// waits, so it gets words, while a deadlock that unknot ran also gets edits to try.
#pragma once

#include <string>
#include <vector>

#include "model/advice.hpp"
#include "model/deadlock.hpp"

namespace unknot::tool {

struct Remedy {
  std::string text{};
  /// Ways to carry it out, the likeliest first.
  std::vector<std::vector<Edit>> attempts{};
  std::string example{};
  /// Worth telling only if it works where the remedies before it do not.
  bool is_reserve = false;
  /// A sentence on where to carry it out, for when no attempt is tried.
  std::string where{};
};

struct Diagnosis {
  std::string cause{};
  std::vector<Remedy> remedies{};
};

Diagnosis diagnose(const DeadlockCase& found);

/// The advice that was tried out, or else the remedies in words. So no edit is shown untried.
std::vector<Advice> advise(const DeadlockCase& found);

}  // namespace unknot::tool
