// A command describes its flags as plain data; program.cpp alone hands them to the flag library.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace unknot::tool {

enum ExitStatus { exit_done = 0, exit_finding = 1, exit_bad_input = 2, exit_unfinished = 3 };

/// Whether a flag names files, so that no output can take the place of an input.
enum class FileUse { none, read, written };

struct Flag {
  using Duration = std::optional<std::chrono::milliseconds>;

  /// "-t,--table", or a name without dashes for a positional argument.
  std::string names;
  std::variant<bool*, int*, std::string*, std::optional<std::string>*, std::vector<std::string>*,
               Duration*>
      target;
  std::string help;
  std::string value_name{};
  bool required = false;
  FileUse file = FileUse::none;
};

struct Usage {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Flag> flags{};
  std::vector<std::string> formats{"text", "json"};
  /// If set, receives the words after "--", of which there may have to be one.
  std::vector<std::string>* command_to_run = nullptr;
  bool needs_command = true;
};

struct CommonFlags {
  std::optional<std::string> dbname;
  std::string format = "text";
  std::optional<std::string> output;

  /// -d, or else DATABASE_URL, or else nothing, which leaves it to libpq's PG* variables.
  [[nodiscard]] std::string conninfo() const;
};

class Command {
 public:
  virtual ~Command() = default;
  /// The flags point into this object.
  virtual Usage usage() = 0;
  virtual int run(const CommonFlags& common) = 0;
};

}  // namespace unknot::tool
