#include "log/spool.hpp"

#include <algorithm>
#include <cstring>

#include <unistd.h>

#include "system/file_descriptor.hpp"

namespace unknot::tool::logs {
namespace {

constexpr std::size_t most_bytes_in_memory = 2U << 20U;
constexpr std::size_t window_margin = 128U << 10U;

}  // namespace

/// The text, the source and the time follow it.
struct Spool::Header {
  std::uint64_t previous_at;
  std::size_t line_number;
  std::uint32_t text_size;
  std::uint32_t source_size;
  std::uint32_t time_size;
  std::uint32_t pid;
  std::uint32_t part;
  Start start;
  bool is_syslog;
  bool is_exported;
  bool is_from_server;
};

void Spool::add(const Envelope& line, Start start) {
  const auto size_of = [](std::string_view text) {
    return static_cast<std::uint32_t>(text.size());
  };
  const Header header{
      last_line_at_,      line.line_number, size_of(line.text), size_of(line.source),
      size_of(line.time), line.pid,         line.part,          start,
      line.is_syslog,     line.is_exported, line.is_from_server};
  last_line_at_ = size();
  tail_.append(reinterpret_cast<const char*>(&header), sizeof header);
  tail_.append(line.text).append(line.source).append(line.time);
  if (tail_.size() > most_bytes_in_memory) {
    spill();
  }
}

void Spool::spill() {
  if (!file_) {
    file_.reset(std::tmpfile());
  }
  if (!file_ || std::fwrite(tail_.data(), 1, tail_.size(), file_.get()) != tail_.size() ||
      std::fflush(file_.get()) != 0) {
    throw_errno("cannot write a temporary file, which a log that is newest first needs");
  }
  spilled_ += tail_.size();
  tail_.clear();
}

std::string_view Spool::bytes_at(std::uint64_t offset, std::size_t length) {
  if (offset >= spilled_) {
    return std::string_view{tail_}.substr(offset - spilled_, length);
  }
  if (offset < window_at_ || offset + length > window_at_ + window_.size()) {
    window_at_ = offset - std::min<std::uint64_t>(offset, window_margin);
    window_.resize(std::min(offset + length + window_margin, spilled_) - window_at_);
    if (pread(fileno(file_.get()), window_.data(), window_.size(),
              static_cast<off_t>(window_at_)) != std::ssize(window_)) {
      throw_errno("cannot read a temporary file");
    }
  }
  return std::string_view{window_}.substr(offset - window_at_, length);
}

Spool::Header Spool::header_at(std::uint64_t offset) {
  Header header{};
  std::memcpy(&header, bytes_at(offset, sizeof header).data(), sizeof header);
  return header;
}

void Spool::read_range(std::uint64_t start, std::uint64_t end, const Sink& sink) {
  while (start < end) {
    const Header header = header_at(start);
    const std::string_view bytes =
        bytes_at(start + sizeof header,
                 std::size_t{header.text_size} + header.source_size + header.time_size);
    start += sizeof header + bytes.size();
    sink({.text = bytes.substr(0, header.text_size),
          .source = bytes.substr(header.text_size, header.source_size),
          .time = bytes.substr(bytes.size() - header.time_size),
          .pid = header.pid,
          .part = header.part,
          .line_number = header.line_number,
          .is_syslog = header.is_syslog,
          .is_exported = header.is_exported,
          .is_from_server = header.is_from_server});
  }
}

void Spool::read_forwards(const Sink& sink) {
  read_range(0, size(), sink);
  *this = {};
}

void Spool::read_backwards(Start step, const Sink& sink) {
  for (std::uint64_t end = size(), offset = last_line_at_; end > 0;) {
    const Header header = header_at(offset);
    if (header.start >= step || offset == 0) {
      read_range(offset, end, sink);
      end = offset;
    }
    offset = header.previous_at;
  }
}

}  // namespace unknot::tool::logs
