// Bytes put aside, to be read in any order. Past a few megabytes they go to a temporary file that
// has no name.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

namespace unknot::tool::logs {

class ScratchBytes {
 public:
  /// A header is a struct of numbers. It should give the sizes of the texts.
  template <class Header>
  void add(const Header& header, std::initializer_list<std::string_view> texts) {
    tail_.append(reinterpret_cast<const char*>(&header), sizeof header);
    add_texts(texts);
  }

  template <class Header>
  Header header_at(std::uint64_t offset) {
    Header header{};
    std::memcpy(&header, bytes_at(offset, sizeof header).data(), sizeof header);
    return header;
  }

  /// From within what one call has added. Valid until the next call.
  std::string_view bytes_at(std::uint64_t offset, std::size_t length);
  [[nodiscard]] std::uint64_t size() const { return spilled_ + tail_.size(); }

 private:
  void add_texts(std::initializer_list<std::string_view> texts);
  void spill();

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::uint64_t spilled_ = 0;
  std::string tail_;    // what follows the file's bytes
  std::string window_;  // a part of the file
  std::uint64_t window_at_ = 0;
};

}  // namespace unknot::tool::logs
