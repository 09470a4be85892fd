// A scratch database in the starting state, with sessions to run transactions in.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "check/function_sources.hpp"
#include "check/saved_rows.hpp"
#include "lab/saved_sequences.hpp"
#include "lab/stepper.hpp"
#include "observe/read_catalog.hpp"
#include "server/scratch_database.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

/// What a run may have left behind.
struct Aftermath {
  bool committed = false;
  bool changed_schema = false;
  Tables written{};
  Tables locked{};         ///< sequences among them
  bool hid_locks = false;  ///< so there may be more
};

/// For an error that is the user's to fix: names the file and line.
UsageError error_in(const SqlBlock& block, std::string_view situation, Error::Fields fields);

class Workspace {
 public:
  /// Runs the spec's setup in a copy of `template_name`.
  Workspace(std::string server, std::string template_name, const Spec& spec, std::size_t sessions);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  /// Brings back the starting state, if a run has left it. It may replace the stepper.
  void prepare();
  /// Ends whatever the first `sessions` are doing. The next prepare() undoes the rest.
  void abandon(std::size_t sessions, const Aftermath& aftermath);
  /// The same, for when there is no telling what they did.
  void abandon_all();

  [[nodiscard]] std::string conninfo() const { return database_.value().conninfo(); }
  /// Another database in the starting state, to which nobody is connected.
  std::unique_ptr<ScratchDatabase> copy();
  Stepper& stepper() { return *stepper_; }
  [[nodiscard]] const Catalog& catalog() const { return catalog_.value(); }
  FunctionSources& functions() { return functions_.value(); }
  /// Those that the statements can reach by name or have written. Only they cost any time.
  [[nodiscard]] const Tables& tables_in_play() const { return tables_in_play_; }
  /// Whether they report the rows that are offered to them: see offered_rows.hpp.
  [[nodiscard]] bool reports_offers() const { return reports_offers_; }
  /// The blocks of the setup that would have reached outside the database, by number, and how.
  [[nodiscard]] const std::map<std::size_t, std::string>& skipped_setup() const {
    return skipped_setup_;
  }
  [[nodiscard]] std::vector<SqlBlock> setup_as_run() const;
  /// Why row locks cannot be seen, if they cannot.
  [[nodiscard]] const std::optional<std::string>& wal_obstacle() const { return wal_obstacle_; }
  [[nodiscard]] bool can_time_deadlocks() const { return can_time_deadlocks_; }
  [[nodiscard]] const std::string& default_isolation() const { return default_isolation_; }

 private:
  void run_setup(const ScratchDatabase& database);
  void run_setup_block(Connection& connection, std::size_t number);
  bool tear_down() noexcept;
  void rebuild();
  void connect();
  void find_tables_in_play();
  void survey();
  bool try_saved_rows(const std::function<void()>& work);

  std::string server_;
  std::string template_name_;
  const Spec& spec_;
  std::size_t sessions_;
  bool can_time_deadlocks_ = false;
  bool is_sealed_ = false;
  bool can_restore_rows_ = true;
  bool reports_offers_ = false;
  std::map<std::size_t, std::string> skipped_setup_;
  std::string default_isolation_;
  std::optional<std::string> wal_obstacle_;

  std::optional<ScratchDatabase> pristine_;  // made only if the schema has to be copied
  std::optional<ScratchDatabase> database_;
  std::unique_ptr<Stepper> stepper_;
  std::optional<Catalog> catalog_;
  std::optional<FunctionSources> functions_;
  Tables tables_in_play_;
  Tables ever_locked_;
  std::optional<SavedRows> saved_rows_;
  std::optional<SavedSequences> saved_sequences_;
  std::optional<Aftermath> aftermath_;
};

}  // namespace unknot::tool
