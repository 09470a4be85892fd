// Picks out the locks of a transaction that have keys, and reads the keys' values.
#pragma once

#include <map>
#include <vector>

#include "predict/specimen.hpp"

namespace unknot::tool {

/// In the order taken. Only rows have ranks yet, in the order of their primary key.
std::vector<KeyedLock> keyed_locks_of(const Specimen& specimen);

using KeyRun = std::vector<const KeyedLock*>;

/// For each family, the first exclusive lock on each of its keys.
using Runs = std::map<std::string, KeyRun>;
Runs runs_in(const std::vector<KeyedLock>& locks);

/// The unique keys whose values stand in the statement that takes the lock, for all of the run.
std::vector<Columns> keys_naming(const KeyRun& run, const Specimen& specimen);

/// From a label such as "region = 'eu' AND id = 1".
RowValues values_in_label(const std::string& label);

}  // namespace unknot::tool
