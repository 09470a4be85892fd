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
  /// Whether its flags can also stand in unknot.toml.
  bool reads_config = false;
};

/// For the commands that look for deadlocks.
inline std::vector<std::string> finding_formats() {
  return {"text", "json", "dot", "html", "sarif", "junit"};
}

struct CommonFlags {
  std::optional<std::string> dbname;
  std::string format = "text";
  std::optional<std::string> output;
  std::optional<std::string> config;

  /// -d, or else DATABASE_URL, or else nothing, which leaves it to libpq's PG* variables.
  [[nodiscard]] std::string conninfo() const;
  /// A CI job's log would otherwise not say why it failed.
  [[nodiscard]] bool wants_text_beside() const {
    return (format == "sarif" || format == "junit") && output.value_or("-") != "-";
  }
};

class Command {
 public:
  virtual ~Command() = default;
  /// The flags point into this object.
  virtual Usage usage() = 0;
  virtual int run(const CommonFlags& common) = 0;
};

}  // namespace unknot::tool
