#include "support/program.hpp"

#include <fstream>
#include <stdexcept>

#include <fcntl.h>
#include <fmt/format.h>

#include "system/files.hpp"

namespace unknot::test {
namespace {

tool::FileDescriptor create(const std::filesystem::path& path) {
  return tool::FileDescriptor{open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
}

}  // namespace

TemporaryDirectory::TemporaryDirectory() : path_(tool::make_private_directory("/tmp")) {}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TemporaryDirectory::write(const std::string& name, std::string_view content) const {
  tool::write_file(path_ / name, content);
  return path_ / name;
}

Running::Running(tool::ProcessOptions options)
    : command_(options.command),
      output_(create(directory_.path() / "output")),
      errors_(create(directory_.path() / "errors")),
      process_(redirected(std::move(options))) {}

tool::ProcessOptions Running::redirected(tool::ProcessOptions options) const {
  options.output = output_.get();
  options.errors = errors_.get();
  return options;
}

Finished Running::finish(std::chrono::minutes limit) {
  const std::optional<int> status = process_.wait_for(limit);
  if (!status) {
    throw std::runtime_error{fmt::format("{} did not end. It printed:\n{}{}",
                                         fmt::join(command_, " "), output(), errors())};
  }
  return {.status = *status, .output = output(), .errors = errors()};
}

std::string Running::output() const {
  return tool::read_file(directory_.path() / "output");
}

std::string Running::errors() const {
  return tool::read_file(directory_.path() / "errors");
}

bool is_running(pid_t pid) {
  std::ifstream command_line{"/proc/" + std::to_string(pid) + "/cmdline"};
  return command_line.peek() != std::ifstream::traits_type::eof();
}

Words unknot_command(Words arguments) {
  arguments.insert(arguments.begin(), UNKNOT_PROGRAM);
  return arguments;
}

Finished run_unknot(Words arguments, Environment environment) {
  return Running{
      {.command = unknot_command(std::move(arguments)), .environment = std::move(environment)}}
      .finish();
}

}  // namespace unknot::test
