// The lines of a file, gzipped or not, in constant memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;

namespace unknot::tool::logs {

class LineReader {
 public:
  /// The rest of a longer line is dropped.
  static constexpr std::size_t longest_line = 4U << 20U;

  /// "-" is standard input. Throws UsageError.
  explicit LineReader(const std::string& path);

  /// Without its line break and any byte order mark. Valid until the next call.
  std::optional<std::string_view> next();
  /// Of the file as it is stored.
  [[nodiscard]] std::uint64_t bytes_read() const;
  /// Why the file ended early, or empty.
  [[nodiscard]] std::string damage() const;

 private:
  bool refill();
  std::string_view take(std::size_t length);

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  char line_break_ = '\n';
  bool in_long_line_ = false;
};

}  // namespace unknot::tool::logs
