// The text inside a file, whatever it is compressed with or packed in.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace unknot::tool::logs {

class ByteSource {
 public:
  virtual ~ByteSource() = default;
  /// Empty at the end. Valid until the next call.
  virtual std::string_view next_block() = 0;
  /// Why it ended early, or empty.
  [[nodiscard]] virtual std::string damage() const = 0;
};

struct Text {
  std::string name;
  bool is_in_archive;
  ByteSource& bytes;
  /// How much of the file has been read, as it is stored.
  std::function<std::uint64_t()> stored_bytes_read;
};

/// Calls `read` for the file, or for each file inside it, in UTF-8 if `encoding` is given. "-" is
/// standard input. Throws UsageError.
void for_each_text(const std::string& path, const std::optional<std::string>& encoding,
                   const std::function<void(const Text&)>& read);

}  // namespace unknot::tool::logs
