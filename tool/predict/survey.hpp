// Runs one recorded transaction by itself on the scratch database, and rolls it back. That shows
// what cannot be seen from outside: its rows' keys, the keys that it inserts, and the locks of a
// statement that commits itself or of a deferred trigger.
#pragma once

#include "predict/rewind.hpp"
#include "predict/specimen.hpp"

namespace unknot::tool {

/// `rewind` must be at `state`. An error in a statement is the specimen's `failure`.
Specimen survey(Rewind& rewind, const Sample& sample, const StartingState& state,
                std::vector<std::string> sql);

}  // namespace unknot::tool
