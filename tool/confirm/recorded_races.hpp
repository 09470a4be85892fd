// Races the requests of a recording against themselves and each other, in one pass through it.
#pragma once

#include "confirm/stage.hpp"
#include "model/race.hpp"
#include "sql/spec.hpp"

namespace unknot::tool {

struct RecordedRaces {
  std::vector<Race> races{};
  std::map<std::string, Spec> reproductions{};  ///< by race
  std::set<Gap> gaps{};
};

RecordedRaces find_races(const Workload& workload, const StageOptions& options,
                         bool wants_reproductions);

}  // namespace unknot::tool
