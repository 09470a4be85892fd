// Compares answers and end states, leaving out what differs from run to run by itself: clocks,
// generated keys and random values.
#pragma once

#include "race/lap.hpp"

namespace unknot::tool {

/// A request run alone, which is what it must do in a faithful run.
struct Solo {
  const Racer* racer = nullptr;
  std::vector<Heard> heard{};
  std::vector<RowChange> changes{};
  /// For each step, the columns of its answer in which only NULL or not counts.
  std::vector<std::set<std::size_t>> noisy{};

  [[nodiscard]] const SqlForm& form_at(std::size_t step) const {
    return *racer->steps.at(step).form;
  }
  /// The furthest that any answer is from the recorded one.
  [[nodiscard]] Player::Match match() const;
  /// It read other values than in the recording, so those that it writes prove little.
  [[nodiscard]] bool is_displaced() const {
    return racer->is_guest && match() != Player::Match::as_recorded;
  }
  /// Whether the request would have gone on as it did alone. After its last write, only errors
  /// count.
  [[nodiscard]] bool would_accept(std::size_t step, const Heard& other) const;
  /// The values of one column of an answer to that step, sorted and without noise.
  [[nodiscard]] std::vector<Value> column_of(std::size_t step, const Heard& answer,
                                             std::size_t column) const;
  /// What it did to the row that the other change is of. Null if nothing.
  [[nodiscard]] const RowChange* change_to(const RowChange& other) const;
};

/// Equal if two runs left the same rows.
using Ending = std::multiset<std::string>;

class Noise {
 public:
  /// Learns from a second run of the same request, or from the types alone if there is none.
  void learn(Solo& solo, const Solo* again);

  [[nodiscard]] bool covers(const RowChange& change, std::size_t place) const;
  /// Whether it changes the column in more than noise.
  [[nodiscard]] bool tells(const RowChange& change, std::size_t place) const;
  /// Empty if it leaves the row as it was.
  [[nodiscard]] std::string print_of(const RowChange& change) const;
  [[nodiscard]] Ending ending_of(const std::vector<RowChange>& changes) const;

 private:
  std::set<std::tuple<const Relation*, bool, std::size_t>> columns_;  // whether of a new row
};

/// Pairs the old rows of one table with the new ones by their key.
std::vector<RowChange> changes_between(const Relation& table, std::vector<std::vector<Value>> old,
                                       std::vector<std::vector<Value>> made);

}  // namespace unknot::tool
