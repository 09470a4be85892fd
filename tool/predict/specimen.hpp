// A recorded transaction with its locks: as the recording saw them, or as a survey did.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/deadlock.hpp"
#include "record/recording.hpp"

namespace unknot::tool {

struct LockPlace {
  std::size_t step = 0;
  std::size_t lock = 0;

  auto operator<=>(const LockPlace&) const = default;
};

struct RowValues {
  std::map<std::string, std::string> columns{};
  std::vector<std::string> key_columns{};
};

struct Specimen {
  const Sample* sample = nullptr;
  StartingState state{};
  std::vector<Footprint> steps{};

  /// The rest comes from a survey, in which a row's id is its key, such as "id = 1".
  bool is_surveyed = false;
  std::vector<std::string> sql{};                                   ///< for each statement
  std::map<std::pair<std::string, std::string>, RowValues> rows{};  ///< by table and id
  std::map<LockPlace, LockCause> causes{};
  /// Why `steps` stops short, if it does.
  std::string failure{};
  /// A statement found no rows where the recorded one had found some.
  bool misses_rows = false;

  [[nodiscard]] const Lock& at(LockPlace place) const {
    return steps.at(place.step).locks.at(place.lock);
  }
};

}  // namespace unknot::tool
