#include "log/spool.hpp"

namespace unknot::tool::logs {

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
  bytes_.add(header, {line.text, line.source, line.time});
}

void Spool::read_range(std::uint64_t start, std::uint64_t end, const Sink& sink) {
  while (start < end) {
    const auto header = bytes_.header_at<Header>(start);
    const std::string_view bytes =
        bytes_.bytes_at(start + sizeof header,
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
    const auto header = bytes_.header_at<Header>(offset);
    if (header.start >= step || offset == 0) {
      read_range(offset, end, sink);
      end = offset;
    }
    offset = header.previous_at;
  }
}

}  // namespace unknot::tool::logs
