// Puts several files in the order of their times. An incident can begin in one rotated log and end
// in the next, and neither their names nor their dates tell which is next.
#pragma once

#include <string>
#include <vector>

#include "log/entry.hpp"
#include "log/scratch_bytes.hpp"

namespace unknot::tool::logs {

class FileOrder {
 public:
  using Sink = std::function<void(const Entry&, const std::string& file)>;

  void start_file(const std::string& name);
  void add(const Entry& entry);
  /// Files whose entries have no times come first, in the order in which they were added.
  void read_oldest_first(const Sink& sink);

 private:
  struct Header;
  struct File {
    std::string name;
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    TimeSpan span{};
  };

  Entry take_entry(std::uint64_t& offset);

  ScratchBytes bytes_;
  std::vector<File> files_;
};

}  // namespace unknot::tool::logs
