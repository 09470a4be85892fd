#include "log/file_order.hpp"

#include <algorithm>
#include <array>

namespace unknot::tool::logs {
namespace {

std::optional<Timestamp> instant_of(const std::optional<LogTime>& time) {
  return time ? std::optional{time->instant()} : std::nullopt;
}

}  // namespace

/// The entry's texts follow it.
struct FileOrder::Header {
  std::array<std::size_t, 6> text_sizes;
  std::size_t line;
  Timestamp clock;
  std::optional<std::chrono::minutes> offset;
  std::uint32_t pid;
  Phrase kind;
  bool has_time;
  bool has_fraction;
  bool is_zone_assumed;
};

void FileOrder::start_file(const std::string& name) {
  files_.push_back({.name = name, .start = bytes_.size(), .end = bytes_.size()});
}

void FileOrder::add(const Entry& entry) {
  const LogTime time = entry.time.value_or(LogTime{});
  const std::initializer_list<std::string_view> texts{entry.message,   entry.detail, entry.context,
                                                      entry.statement, entry.source, time.zone};
  Header header{.text_sizes = {},
                .line = entry.line,
                .clock = time.clock,
                .offset = time.offset,
                .pid = entry.pid,
                .kind = entry.kind,
                .has_time = entry.time.has_value(),
                .has_fraction = time.has_fraction,
                .is_zone_assumed = time.is_zone_assumed};
  std::ranges::transform(texts, header.text_sizes.begin(), std::ranges::size);
  bytes_.add(header, texts);
  files_.back().end = bytes_.size();
  files_.back().span.include(entry.time);
}

void FileOrder::read_oldest_first(const Sink& sink) {
  std::ranges::stable_sort(files_, {}, [](const File& file) {
    return std::pair{instant_of(file.span.first), instant_of(file.span.last)};
  });
  for (const File& file : files_) {
    for (std::uint64_t offset = file.start; offset < file.end;) {
      sink(take_entry(offset), file.name);
    }
  }
}

Entry FileOrder::take_entry(std::uint64_t& offset) {
  const auto header = bytes_.header_at<Header>(offset);
  offset += sizeof header;
  Entry entry{.kind = header.kind, .pid = header.pid, .line = header.line};
  LogTime time{.clock = header.clock,
               .offset = header.offset,
               .has_fraction = header.has_fraction,
               .is_zone_assumed = header.is_zone_assumed};
  const std::array texts{&entry.message,   &entry.detail, &entry.context,
                         &entry.statement, &entry.source, &time.zone};
  for (std::size_t place = 0; place < texts.size(); ++place) {
    *texts.at(place) = bytes_.bytes_at(offset, header.text_sizes.at(place));
    offset += header.text_sizes.at(place);
  }
  if (header.has_time) {
    entry.time = std::move(time);
  }
  return entry;
}

}  // namespace unknot::tool::logs
