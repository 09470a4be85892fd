// Parses the command line, runs the chosen command, and turns its errors into an exit status.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"

namespace unknot::tool {

struct Program {
  std::string name;
  std::string summary;
  std::vector<std::shared_ptr<Command>> commands;
  /// The summary for each first word of commands such as "queue add".
  std::map<std::string, std::string> groups{};

  int run(int argc, char** argv) const;
};

/// The command's own, and those that every command has.
std::vector<Flag> all_flags(const Usage& usage, CommonFlags& common);

}  // namespace unknot::tool
