// What `record` and `analyze` share: the flags that shape the report, and making it.
#pragma once

#include "cli/command.hpp"
#include "cli/migration_flags.hpp"
#include "cli/output.hpp"
#include "confirm/analyse.hpp"

namespace unknot::tool {

void print_report(const RecordResult& result, const CommonFlags& common, bool is_full,
                  Output& output);

class AnalysisFlags {
 public:
  /// `own`, and then these.
  std::vector<Flag> flags_after(std::vector<Flag> own);
  /// Checks them, and reads the files that they name.
  void settle();

  /// On standard error, while it goes on.
  void warn_of(const RecordedHang& hang) const;
  /// Analyses the recording on that server, and prints the report. Returns the exit status.
  int report(Recording& recording, const std::string& server,
             std::map<std::size_t, std::string> copies, const CommonFlags& common, Output& output);

 private:
  bool write_files(Analysis& analysis) const;
  void write_baseline(const RecordResult& result) const;
  void write_order(const FittedOrder& fitted) const;
  /// Returns whether anything fails the run.
  bool mark_failing(RecordResult& result) const;

  bool full_ = false;
  bool redact_ = false;
  bool fails_on_stalls_ = false;
  Flag::Duration idle_limit_;
  bool savepoints_ = false;
  int savepoint_depth_ = 0;
  int longest_cycle_ = 4;
  std::vector<std::string> ignore_;
  std::string fail_on_ = "predicted";
  std::optional<Confidence> failing_level_;
  std::optional<std::string> baseline_;
  std::optional<std::string> write_baseline_;
  std::optional<std::string> order_;
  std::optional<std::string> write_order_;
  std::optional<std::string> save_;
  Flag::Duration timeout_;
  std::set<std::string> accepted_;
  MigrationFlags migration_flags_;
  std::vector<MigrationFile> migration_;
  AnalysisOptions options_;
};

}  // namespace unknot::tool
