// What a client asked for between two ReadyForQuery messages, and what came of it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "recording/recording.hpp"

namespace unknot::tool {

struct Outcome {
  Answer answer{};
  std::string copy_data{};
};

struct Request {
  std::shared_ptr<const std::string> sql{};
  std::vector<Parameter> parameters{};
  /// A simple query, which has an outcome for each statement in it that ran.
  bool is_script = false;
  std::vector<Outcome> outcomes{};
};

struct Exchange {
  std::vector<Request> requests{};  ///< those that the server ran
  bool is_idle = true;              ///< afterwards: in no transaction
  /// Something other than a statement failed, such as the commit at a Sync.
  bool has_failed = false;
  std::string application{};
};

}  // namespace unknot::tool
