// Runs laps in a scratch database, and puts its rows back after each.
#pragma once

#include "lab/saved_sequences.hpp"
#include "lab/stepper.hpp"
#include "race/lap.hpp"

namespace unknot::tool {

struct Venue {
  Stepper& stepper;  ///< its first two sessions are the lanes
  Connection& keeper;
  Connection& wal;
  const Catalog& catalog;  ///< with columns
  pg::Deadline deadline;
};

/// Its laps throw DeadlinePassed, and Unreplayable if the rows cannot be put back. The database is
/// of no use after either.
class RaceTrack : public Track {
 public:
  explicit RaceTrack(const Venue& venue);

  [[nodiscard]] const Catalog& catalog() const override { return venue_.catalog; }
  Lap run(const Pairing& racers, const Chooser& choose, Sequences sequences) override;
  bool try_definition(const std::string& sql) override;

  /// Marks the steps that call the user's functions, and exposes the commits of lone statements.
  /// Without `knows_writes`, any volatile function is taken to write.
  void prepare(Racer& racer, bool knows_writes) const;
  /// Why its effects could not be seen or undone here, if so.
  [[nodiscard]] std::optional<std::string> obstacle_to(const Racer& racer) const;
  void rewind_sequences();

 private:
  Venue venue_;
  SavedSequences sequences_;
  std::uint32_t database_;
  std::string catalog_print_;
  std::map<std::string, bool> functions_;  // whether each is volatile
};

}  // namespace unknot::tool
