#pragma once

#include <unknot/error.hpp>

#include "cli/command.hpp"
#include "migration/observe.hpp"

namespace unknot::tool {

/// What `check`, `record` and `analyze` share for judging a migration.
class MigrationFlags {
 public:
  std::vector<Flag> flags_after(std::vector<Flag> own) {
    own.push_back({"--migration", &paths_, "Judge this migration's SQL; repeatable, in order",
                   "FILE", false, FileUse::read});
    own.push_back({"--no-transaction", &has_no_transaction_,
                   "Let each statement of a migration commit by itself"});
    return own;
  }

  /// Throws UsageError.
  [[nodiscard]] std::vector<MigrationFile> load() const {
    std::vector<MigrationFile> files;
    files.reserve(paths_.size());
    for (const std::string& path : paths_) {
      files.push_back(load_migration(path, !has_no_transaction_));
    }
    std::erase_if(files, [](const MigrationFile& file) { return file.statements.empty(); });
    if (files.empty() && !paths_.empty()) {
      throw UsageError{
          {.message = paths_.front() + " holds no statement", .hint = "Give the migration's SQL."}};
    }
    return files;
  }

 private:
  std::vector<std::string> paths_;
  bool has_no_transaction_ = false;
};

}  // namespace unknot::tool
