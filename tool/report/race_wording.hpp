// A race, in the sentences that every format shares. They are plain text.
#pragma once

#include <string>
#include <vector>

#include "model/race.hpp"

namespace unknot::tool {

/// "lost_update".
const char* kind_name(RaceKind kind);
const char* kind_name(RaceFix::Kind kind);

/// The stale read, the write that relies on it, and the other request's write.
std::vector<CallSite> sites_of(const Race& race);
/// "Lost update on purse.coins".
std::string headline(const Race& race);
/// The same, with its lines.
std::string subject_of(const Race& race);
/// "confirmed 3f2a91c0d4e5: " and its subject.
std::string title_of(const Race& race);
/// How it was shown, what it assumes, and where it was saved.
std::string basis_of(const Race& race);
std::string cause_of(const Race& race);
/// What a step has to do with the race, such as "gets coins = 1000". Empty for most.
std::string part_of(const Race& race, std::size_t turn);

struct FixInWords {
  std::string text;
  std::vector<RaceFix::Change> changes;
  std::string trial;
};
/// If none was checked, the usual one for its kind.
std::vector<FixInWords> fixes_in_words(const Race& race);

/// "Races: 2 confirmed."
std::string summary_of(const std::vector<Race>& races, bool is_complete);

}  // namespace unknot::tool
