// The orders in which two requests' steps are tried.
#pragma once

#include "race/lap.hpp"

namespace unknot::tool {

/// Which steps of the one can affect which of the other, going by the tables that they reach.
class Interference {
 public:
  Interference(const Pairing& racers, const Catalog& catalog);

  [[nodiscard]] bool between(std::size_t lane, std::size_t step, std::size_t other_step) const;
  /// Whether the lane's next step interferes with any that the other has yet to run.
  [[nodiscard]] bool matters(const Lap& lap, std::size_t lane) const;
  /// Whether that step also makes changes visible, as COMMIT does.
  [[nodiscard]] bool publishes(const Lap& lap, std::size_t lane) const;

 private:
  struct Reach {
    std::set<std::string> sees{};
    std::set<std::string> locks{};
    std::set<std::string> publishes{};
    bool is_opaque = false;  ///< so it may reach any table
    bool has_written = false;
  };

  static Reach reach_of(const RaceStep& step, const Catalog& catalog);
  static std::vector<Reach> reaches_of(const Racer& racer, const Catalog& catalog);

  std::array<std::vector<Reach>, 2> reaches_;
};

/// One lane to its end, and then the other.
Chooser in_turn(std::size_t first);
/// `first` up to and including that step, then the other as far as it can, then the rest.
Chooser overtaken_after(std::size_t first, std::size_t step);
/// Both read as much as they can before either commits.
Chooser committing_late(const Interference& interference, std::size_t first,
                        std::size_t first_to_commit);

/// Every order, depth first. With an Interference, only one of those that differ in no more than
/// the order of steps that do not interfere (Godefroid's sleep sets).
class OrderTree {
 public:
  explicit OrderTree(const Interference* interference) : interference_(interference) {}

  std::optional<std::size_t> choose(const Lap& lap);
  /// After each lap. False once all have been tried.
  bool advance();

 private:
  struct Fork {
    std::size_t lane = 0;
    bool has_other_branch = false;
    bool is_second_branch = false;
  };

  [[nodiscard]] std::optional<Fork> new_fork(const Lap& lap) const;

  const Interference* interference_;
  std::vector<Fork> path_;
  std::optional<std::size_t> asleep_;  // the orders in which it moves next have been covered
};

}  // namespace unknot::tool
