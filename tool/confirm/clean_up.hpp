// A function or a DO block may be a test's set-up or clean-up, which only its effects show.
#pragma once

#include "analysis/profile.hpp"
#include "lab/stepper.hpp"

namespace unknot::tool {

struct RowEffects {
  std::size_t first_step = Acquisition::never;  ///< that locked or changed a row
  std::set<const Relation*> erased_from{};
  bool only_erases = true;
};

/// The session has just run the unit, and is still in its transaction. The profile has only its
/// table locks so far.
bool has_cleaned_up(SteppedSession& session, const Profile& profile, const RowEffects& effects,
                    const Workload& workload);

}  // namespace unknot::tool
