#include "cli/output.hpp"

#include <cerrno>
#include <cstdlib>
#include <iostream>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <unknot/error.hpp>

#include "report/terminal.hpp"
#include "system/file_descriptor.hpp"

namespace unknot::tool {

Output::Output(const CommonFlags& common) : is_json_(common.format == "json") {
  if (common.output && *common.output != "-") {
    // Results quote keys, queries and payloads. A file that is already there keeps its mode.
    FileDescriptor{open(common.output->c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)}
        .close();
    file_.open(*common.output, std::ios::binary);
    if (!file_) {
      throw UsageError{{.message = fmt::format("cannot write {}: {}", *common.output,
                                               std::generic_category().message(errno))}};
    }
  }
}

void Output::text(std::string_view text) {
  formatted(printable(text));
}

void Output::json(const nlohmann::ordered_json& document) {
  formatted(document.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + '\n');
}

void Output::formatted(std::string_view bytes) {
  std::ostream& stream = file_.is_open() ? file_ : std::cout;
  if (!(stream << bytes << std::flush)) {
    throw_errno("cannot write the result");
  }
}

void Output::raw(std::string_view text) {
  formatted(is_terminal() ? printable(text) : std::string{text});
}

bool Output::wants_colour() const {
  const char* refusal = std::getenv("NO_COLOR");
  return is_terminal() && (refusal == nullptr || *refusal == '\0');
}

bool Output::is_terminal() const {
  return !file_.is_open() && isatty(STDOUT_FILENO) != 0;
}

}  // namespace unknot::tool
