// What `unknot doctor` finds on a server, as the connecting role sees it.
#pragma once

#include <string>
#include <vector>

namespace unknot::tool {

struct Checkup {
  /// A note is about something that may well be intended.
  enum class Status { ok, note, change };

  std::string check;
  Status status;
  std::string finding;
  std::string advice{};
  /// Statements that make the change.
  std::vector<std::string> sql{};
};

/// Changes nothing.
std::vector<Checkup> examine(const std::string& conninfo);

}  // namespace unknot::tool
