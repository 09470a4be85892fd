// A scratch database that can be brought to any moment of a recording. Going forward costs only the
// statements in between, so visit the moments in order.
#pragma once

#include "confirm/checkpoint.hpp"
#include "confirm/history.hpp"
#include "confirm/origins.hpp"
#include "confirm/race_track.hpp"

namespace unknot::tool {

struct StageOptions {
  std::string server{};
  /// Databases on that server that hold the starting states, in place of dumps. By number.
  std::map<std::size_t, std::string> copies{};
  pg::Deadline deadline = pg::no_deadline;
};

class Stage {
 public:
  Stage(const Workload& workload, StageOptions options);

  /// Throws Unreplayable and DeadlinePassed.
  void go_to(const Moment& moment);
  /// After an error that may have left it in any state.
  void spoil() { is_spoiled_ = true; }

  /// With at least so many sessions, all idle. They are to be left so.
  Stepper& stepper(std::size_t sessions = 1);
  const std::shared_ptr<const Catalog>& catalog();
  Inliner& inliner() { return inliner_; }
  History& history() { return *history_; }
  [[nodiscard]] std::string conninfo() const { return (branch_ ? branch_ : database_)->conninfo(); }
  [[nodiscard]] pg::Deadline deadline() const { return options_.deadline; }

  /// What gives a session those that the unit's had.
  std::string settings_of(const Unit& unit);
  /// What a unit's session runs before its first step, up to its BEGIN.
  std::string opening_of(const Unit& unit);
  std::vector<HeapChange> changes_since(std::int64_t position);

  std::unique_ptr<ScratchDatabase> copy();
  /// With two sessions. It must be gone before the stage moves on.
  Venue venue();

  /// For changes that a trial commits.
  void mark();
  void undo_to_mark();

 private:
  void start_over(const Moment& moment);
  void connect(std::size_t sessions);
  void disconnect();
  void run(std::size_t transaction, const Statements& statements, bool commits);
  void enter_wrapper(const Moment& moment);
  void leave_wrapper();
  Connection& keeper(std::size_t number);

  const Workload& workload_;
  StageOptions options_;
  Origins origins_;
  ScratchDatabase side_;
  Connection wal_;
  Inliner inliner_;
  std::optional<ScratchDatabase> database_;
  std::optional<ScratchDatabase> branch_;  // for a wrapper that changes the schema
  std::uint32_t database_oid_ = 0;
  std::optional<History> history_;
  std::unique_ptr<Stepper> stepper_;
  std::array<std::optional<Connection>, 2> keepers_;
  std::shared_ptr<const Catalog> catalog_;
  std::string catalog_print_;
  bool may_have_new_tables_ = false;
  bool is_spoiled_ = true;
  Moment now_;
  std::optional<Statements> wrapped_;  // what has run of the wrapper that it is in
  std::optional<Checkpoint> before_wrapper_;
  std::optional<Checkpoint> before_trial_;
};

}  // namespace unknot::tool
