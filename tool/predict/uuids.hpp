// The UUIDs that the server generated in the recording, and those that a replay has in their place.
#pragma once

#include <map>
#include <set>
#include <string>

#include <unknot/connection.hpp>

#include "record/recording.hpp"

struct pg_result;

namespace unknot::tool {

class UuidChanges {
 public:
  void learn(const Statement& recorded, const pg_result* replayed);
  [[nodiscard]] std::string applied_to(std::string sql) const;

  [[nodiscard]] bool has_some_to_restore() const { return !generated_.empty(); }
  /// Writes the recorded ones back into the uuid columns of the tables that the replay has changed,
  /// since an application that sorts its keys has sorted those. The rest go on being translated.
  void restore(Connection& connection);

 private:
  std::map<std::string, std::string, std::less<>> changes_;
  std::map<std::string, std::string> generated_;  // the changes that restore() has not tried
  std::set<std::string> restored_;
};

}  // namespace unknot::tool
