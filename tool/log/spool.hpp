// Lines put aside, to be read once in either direction. Past a few megabytes they go to a temporary
// file that has no name.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>

#include "log/envelope.hpp"

namespace unknot::tool::logs {

class Spool {
 public:
  /// What a line is the first of. A moment is the units that have the same time.
  enum class Start : std::uint8_t { nothing, unit, moment };
  using Sink = std::function<void(const Envelope&)>;

  void add(const Envelope& line, Start start);
  [[nodiscard]] std::uint64_t size() const { return spilled_ + tail_.size(); }

  void read_forwards(const Sink& sink);
  /// The last unit or moment first, and the lines within each in their order.
  void read_backwards(Start step, const Sink& sink);

 private:
  struct Header;

  std::string_view bytes_at(std::uint64_t offset, std::size_t length);
  Header header_at(std::uint64_t offset);
  void read_range(std::uint64_t start, std::uint64_t end, const Sink& sink);
  void spill();

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::uint64_t spilled_ = 0;
  std::string tail_;  // what follows the file's bytes
  std::uint64_t last_line_at_ = 0;
  std::string window_;  // a part of the file
  std::uint64_t window_at_ = 0;
};

}  // namespace unknot::tool::logs
