// The databases that the application uses: their tables' names, and a copy of how each began. It
// stays connected to none of them, so the application can drop them. Safe to share between threads.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "record/catalog.hpp"
#include "record/observation.hpp"
#include "server/scratch_database.hpp"

namespace unknot::tool {

class Databases {
 public:
  explicit Databases(std::string server) : server_(std::move(server)) {}

  /// Empty if there is no such database. Call it before the client connects.
  std::optional<RecordedClient> open(Connection& side, const std::string& name);
  /// After a change of schema.
  void refresh(std::uint32_t database);

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] bool is_recorded(std::uint32_t database);
  /// Fills in each timeline's snapshot.
  void describe(std::vector<Timeline>& timelines);

 private:
  struct Entry {
    std::uint32_t oid = 0;
    std::string name;
    std::optional<ScratchDatabase> snapshot;
    std::string obstacle;
  };

  void take_snapshot(Connection& side, Entry& entry);
  Entry* find(std::uint32_t database);

  std::string server_;
  Catalog catalog_;
  std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace unknot::tool
