// What a client asked for between two ReadyForQuery messages, and what came of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace unknot::tool {

struct Parameter {
  std::optional<std::string> value{};
  std::uint32_t type = 0;  ///< an OID, or 0 if nobody said
  bool is_binary = false;
};

struct Request {
  std::string sql{};
  std::vector<Parameter> parameters{};
  /// A simple query, which has an outcome for each statement in it.
  bool is_script = false;
};

struct Outcome {
  std::string tag{};
  std::string sqlstate{};  ///< if it failed
  /// Those in its first rows, which a replay will generate anew.
  std::vector<std::string> uuids{};
  std::string copy_data{};
  bool copy_is_cut = false;
};

struct Exchange {
  std::vector<Request> requests{};
  std::vector<Outcome> outcomes{};
  bool is_idle = true;  ///< afterwards: in no transaction
  std::string application{};
};

}  // namespace unknot::tool
