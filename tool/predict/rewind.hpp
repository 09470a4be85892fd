// Brings a scratch database to the state in which a recorded transaction began, by running the
// history before it on a copy of the first state. Going forward is cheap; going back starts over.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "footprint/relations.hpp"
#include "predict/inliner.hpp"
#include "predict/table_keys.hpp"
#include "predict/uuids.hpp"
#include "server/scratch_database.hpp"

namespace unknot::tool {

/// Its message completes "It was not replayed, because".
struct Unreplayable : Error {
  explicit Unreplayable(std::string why) : Error({.message = std::move(why)}) {}
};

class Rewind {
 public:
  Rewind(std::string server, const Recording& recording, Inliner& inliner)
      : server_(std::move(server)), recording_(recording), inliner_(inliner) {}

  /// Throws Unreplayable.
  void go_to(const StartingState& state, pg::Deadline deadline);
  /// Runs this on a copy, which lasts until the next go_to(). Throws Unreplayable if it is empty.
  void alter(const std::string& sql);

  /// One for each statement, empty for one that had failed. Throws Unreplayable.
  std::vector<std::string> sql_of(const Script& script);
  /// Its session's settings, and BEGIN.
  std::string opening_of(const Script& script);

  /// With one session, in no transaction and with no settings made.
  Stepper& stepper();
  const Relations& relations();
  std::shared_ptr<const SchemaKeys> schema_keys();
  /// Disconnects, so that it can be a template.
  const ScratchDatabase& release();

 private:
  struct Wrapped {
    std::shared_ptr<const Script> script;
    std::size_t done = 0;
  };

  [[nodiscard]] const ScratchDatabase& database() const {
    return branch_ ? *branch_ : base_.value();
  }
  SteppedSession& connected();
  void restore_uuids();
  void enter_wrapper(const StartingState& state);
  void run(const Script& script, std::size_t from, std::size_t to, bool commits);
  void run(const Statement& statement);

  std::string server_;
  const Recording& recording_;
  Inliner& inliner_;
  std::optional<ScratchDatabase> base_;
  std::size_t timeline_ = 0;
  std::size_t history_ = 0;
  std::optional<ScratchDatabase> branch_;  // a copy, altered or with part of a wrapper committed
  Wrapped wrapped_;
  bool is_altered_ = false;
  std::unique_ptr<Stepper> stepper_;
  std::optional<Relations> relations_;
  std::shared_ptr<const SchemaKeys> schema_keys_;  // read with `relations_`
  const Statements* settings_ = nullptr;
  UuidChanges uuids_;
};

}  // namespace unknot::tool
