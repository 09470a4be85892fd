#include "system/text_file.hpp"

#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>

#include <unknot/error.hpp>

#include "system/file_descriptor.hpp"

namespace unknot::tool {

std::string load_text_file(const std::string& path) {
  const FileDescriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.get() < 0 || std::filesystem::is_directory(path)) {
    const int cause = file.get() < 0 ? errno : EISDIR;
    throw UsageError{{.message = fmt::format("cannot read {}: {}", path,
                                             std::generic_category().message(cause))}};
  }
  std::string text;
  for (std::string piece = file.read_some(); !piece.empty(); piece = file.read_some()) {
    for (const char byte : piece) {
      if (byte == '\0') {
        throw UsageError{{.message = path + " is not UTF-8 text",
                          .hint = "Save it as UTF-8. A dump must be in pg_dump's plain format."}};
      }
      if (byte == '\n' && text.ends_with('\r')) {
        text.pop_back();
      }
      text += byte;
    }
    if (text.size() > max_text_file_bytes) {
      throw UsageError{
          {.message = fmt::format("{} is larger than {} MiB", path, max_text_file_bytes >> 20U),
           .hint = "Keep only the rows that matter, or start from a database with --template."}};
    }
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

std::string lower_case(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return text;
}

}  // namespace unknot::tool
