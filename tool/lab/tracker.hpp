// Builds the footprint of each step of one run, from pg_locks, the WAL and the sessions' counters.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lab/footprint.hpp"
#include "lab/row_tracker.hpp"
#include "lab/server_locks.hpp"
#include "lab/stepper.hpp"

namespace unknot::tool {

struct TrackerOptions {
  bool reads_wal = true;
  /// Also reads the values of inserted keys, which takes a look at the WAL after every step.
  bool reads_keys = false;
  /// A key that one step draws from a sequence may come back as a constant in a later one.
  bool may_send_drawn_keys = false;
  /// Only for these is it worth asking whether a step used a table that its session already held.
  /// For the others it is assumed.
  Tables shared_tables{};
};

class Tracker {
 public:
  Tracker(Stepper& stepper, const Catalog& catalog, std::size_t sessions, TrackerOptions options);

  void note_start(std::size_t session, bool may_upsert);
  /// The step under way may take locks and free them again, unseen.
  void note_hidden_locks(std::size_t session);
  /// The step under way has done its work, and has only to commit.
  void note_before_commit(std::size_t session, const std::vector<SteppedSession::Reply>& replies);
  void note_end(std::size_t session, const std::vector<SteppedSession::Reply>& replies);
  /// Call it whenever every session is idle or blocked.
  void observe(std::size_t starter);
  /// Credits the step under way with the locks that its session holds now, as if it had taken them.
  void note_held_now(std::size_t session);

  /// With rows under the address that they had in the starting state only after finish().
  [[nodiscard]] ServerLocks server_locks();
  [[nodiscard]] const ServerLocks& last_observed() const { return last_observed_; }
  /// For each session, the footprints of its steps so far.
  std::vector<std::vector<Footprint>> finish();
  [[nodiscard]] const RowTracker& rows() const { return rows_; }

 private:
  struct Tracked {
    std::deque<Footprint> steps;
    bool acted = false;  // since the last observation
    bool ended = false;
    bool may_upsert = false;
    bool has_worked = false;
    bool only_ends_transaction = false;
    std::map<LockIdentity, detail::Modes> held;
    std::map<std::string, std::int64_t> activity;
    std::map<std::string, std::int64_t> sequence_values;
  };

  void add_new_locks(Tracked& tracked, const ProcessLocks& process);
  Tables sequences_drawn_from(std::size_t session);
  void add_keys(std::size_t session);
  void add_reads(std::size_t session);
  void add_commit_checks(Tracked& tracked);
  void widen_unseen_rows(Tracked& tracked);

  Stepper& stepper_;
  const Catalog& catalog_;
  TrackerOptions options_;
  std::vector<int> pids_;
  std::vector<Tracked> sessions_;
  RowTracker rows_;
  ServerLocks last_observed_;
};

}  // namespace unknot::tool
