// One run of one or two requests, each in its lane, and where it is run.
#pragma once

#include <array>

#include "race/racer.hpp"

namespace unknot::tool {

/// Null for a lane that stays empty.
using Pairing = std::array<const Racer*, 2>;
inline constexpr std::array<std::size_t, 2> lanes{0, 1};

/// A recorded request's steps have no names of their own: they are a1, a2 and so on, or b1, b2.
inline std::string name_of_step(const Pairing& racers, std::size_t lane, std::size_t step) {
  const Racer& racer = *racers.at(lane);
  if (racer.name.empty()) {
    return (lane == 0 ? "a" : "b") + std::to_string(step + 1);
  }
  return racer.steps.at(step).name + (lane == 1 && racers[0] == racers[1] ? "_again" : "");
}

/// What came of a step.
struct Heard {
  std::string sql{};
  ReplayedAnswer reply{};
  std::vector<AnswerRow> rows{};          ///< with their long values whole
  std::vector<const Relation*> tables{};  ///< for each column, or null if it is worked out
  Player::Match match = Player::Match::as_recorded;

  [[nodiscard]] std::size_t count() const { return row_count_of(reply.answer).value_or(0); }
};

struct RowChange {
  const Relation* table = nullptr;  ///< for a row in a partition, the whole table
  std::vector<Value> before{};      ///< empty for a new row
  std::vector<Value> after{};       ///< empty for a deleted one

  [[nodiscard]] bool is_update() const { return !before.empty() && !after.empty(); }
  [[nodiscard]] bool changes(std::size_t place) const {
    return is_update() && before[place] != after[place];
  }
  /// Whether both are of one row that was there at the start.
  [[nodiscard]] bool meets(const RowChange& other) const {
    return table == other.table && !before.empty() && before == other.before;
  }
};

struct Lap {
  struct Turn {
    std::size_t lane = 0;
    std::size_t step = 0;
    bool waited = false;
  };

  Pairing racers{};
  std::vector<Turn> turns{};
  std::array<std::vector<Heard>, 2> heard{};  ///< for the steps that are over
  std::array<bool, 2> is_waiting{};
  std::vector<RowChange> changes{};  ///< that were committed

  [[nodiscard]] std::size_t next_step(std::size_t lane) const { return heard.at(lane).size(); }
  [[nodiscard]] bool is_done(std::size_t lane) const {
    return racers.at(lane) == nullptr || next_step(lane) == racers.at(lane)->steps.size();
  }
  [[nodiscard]] bool can_move(std::size_t lane) const {
    return !is_done(lane) && !is_waiting.at(lane);
  }
  [[nodiscard]] bool is_complete() const { return is_done(0) && is_done(1); }
};

/// Gives a lane that can move, or nothing to end the lap there.
using Chooser = std::function<std::optional<std::size_t>(const Lap&)>;

class Track {
 public:
  enum class Sequences { rewound, moved_on };

  virtual ~Track() = default;
  [[nodiscard]] virtual const Catalog& catalog() const = 0;
  /// Puts the rows back afterwards.
  virtual Lap run(const Pairing& racers, const Chooser& choose, Sequences sequences) = 0;
  /// Returns whether it succeeded.
  virtual bool try_definition(const std::string& sql) = 0;
};

}  // namespace unknot::tool
