// What findings of all kinds have in common.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "model/call_site.hpp"

namespace unknot::tool {

enum class Confidence { confirmed, predicted, possible };

/// What helps to find a transaction in the application's code.
struct TransactionSource {
  std::string session{};
  std::string application{};
  std::map<std::string, std::string> tags{};
  std::size_t runs = 0;
};

/// A kind of transaction that goes through a finding's places.
struct Caller {
  std::string id{};
  TransactionSource source{};
  std::vector<std::string> tables{};  ///< that it writes or locks, in order
  bool is_accepted = false;           ///< by the baseline
  /// The first release's ids for the cycles that it is in, which its baselines hold.
  std::set<std::string> released_ids{};
  /// Where it takes the lock that it holds and the one that it waits for, or reads and writes.
  std::vector<CallSite> sites{};
};

}  // namespace unknot::tool
