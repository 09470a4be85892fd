// A scratch database in the starting state, with sessions to run transactions in.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "check/function_sources.hpp"
#include "check/saved_rows.hpp"
#include "footprint/relations.hpp"
#include "server/scratch_database.hpp"
#include "spec/spec.hpp"
#include "stepping/stepper.hpp"

namespace unknot::tool {

/// What a run may have left behind.
struct Aftermath {
  bool committed = false;
  bool changed_schema = false;
  Tables written{};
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

  Stepper& stepper() { return *stepper_; }
  [[nodiscard]] const Relations& relations() const { return relations_.value(); }
  FunctionSources& functions() { return functions_; }
  /// Why row locks cannot be seen, if they cannot.
  [[nodiscard]] const std::optional<std::string>& wal_obstacle() const { return wal_obstacle_; }
  [[nodiscard]] bool can_time_deadlocks() const { return can_time_deadlocks_; }
  [[nodiscard]] const std::string& default_isolation() const { return default_isolation_; }

 private:
  void run_setup(const ScratchDatabase& database) const;
  bool tear_down() noexcept;
  void rebuild();
  void connect();
  void survey();
  bool try_saved_rows(const std::function<void()>& work);

  std::string server_;
  std::string template_name_;
  const Spec& spec_;
  std::size_t sessions_;
  bool can_time_deadlocks_ = false;
  bool can_restore_rows_ = true;
  std::string default_isolation_;
  std::optional<std::string> wal_obstacle_;

  std::optional<ScratchDatabase> pristine_;  // made only if the schema has to be copied
  std::optional<ScratchDatabase> database_;
  std::unique_ptr<Stepper> stepper_;
  std::optional<Relations> relations_;
  FunctionSources functions_;
  std::optional<SavedRows> saved_rows_;
  std::string sequence_reset_sql_;
  std::optional<Aftermath> aftermath_;
};

}  // namespace unknot::tool
