// What a migration does on the server, and to the application. All text in it may come from users.
#pragma once

#include <optional>

#include "model/stall.hpp"

namespace unknot::tool {

struct MigrationLock {
  std::string table{};
  TableLock mode{};
  /// With a recording: a statement of each kind that would wait for it, or queue behind the wait.
  std::vector<SitedSql> blocked{};
  bool blocks_writes = false;
  bool is_on_rows = false;  ///< all those that a search of the whole table finds
};

struct MigrationStep {
  SitedSql statement{};
  std::string tag{};
  std::size_t transaction = 0;
  bool is_alone = false;  ///< it commits by itself
  bool is_bare = false;   ///< and it cannot run in a transaction
  /// Those that it did not hold before, on tables that were there before the migration.
  std::vector<MigrationLock> locks{};
  std::vector<std::string> rewrites{};
  std::vector<std::string> scans{};
  bool has_lock_timeout = false;  ///< or it never waits
  std::size_t last_to_hold = 0;   ///< the last step that runs before its locks are freed
  std::chrono::microseconds took{};
  std::chrono::microseconds held{};
};

struct Hazard {
  enum class Kind { rewrite, scan, no_lock_timeout, breaks };

  Kind kind = Kind::rewrite;
  std::string id{};
  std::size_t step = 0;  ///< unless it is a broken statement
  std::vector<MigrationLock> locks{};
  std::optional<SitedSql> broken{};
  std::string error{};
  bool is_accepted = false;
  bool fails_run = false;
};

/// It was run, on a fresh copy.
struct SafeForm {
  std::vector<std::string> statements{};
  bool needs_no_transaction = false;
  std::size_t hazards_left = 0;  ///< of those that block
};

struct MigrationResult {
  std::vector<MigrationStep> steps{};
  std::vector<Hazard> hazards{};
  std::optional<SafeForm> safe_form{};
  bool has_recording = false;
  std::size_t statements_tried = 0;  ///< of the recorded ones, before it and after it
};

}  // namespace unknot::tool
