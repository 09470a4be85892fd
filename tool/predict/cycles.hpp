// Finds transactions that can each wait for a lock which the next one holds, while all that they
// hold at that moment is compatible. So a common guard lock rules a cycle out.
#pragma once

#include <vector>

#include "predict/trace.hpp"

namespace unknot::tool {

struct CycleParty {
  const Specimen* specimen = nullptr;
  LockPlace holds;  ///< what the previous party waits for
  LockPlace waits;
};

struct Cycle {
  std::vector<CycleParty> parties;
  Naming naming;

  /// Sorted, without repeats.
  [[nodiscard]] std::vector<std::size_t> shapes() const;
  /// Whether it rests on an input that the code may never admit.
  [[nodiscard]] bool is_doubtful() const;
};

struct Cycles {
  /// At most two for each set of shapes, and none that only adds parties to another.
  std::vector<Cycle> found{};
  bool gave_up = false;
};

/// Of two or more transactions, or of one with a copy of itself. Scaffolding takes no part.
Cycles find_cycles(const std::vector<const Specimen*>& specimens, Naming naming,
                   std::size_t most_parties = 4);
/// For each shape of scaffolding, one cycle with some other transaction.
std::vector<Cycle> find_scaffolding_cycles(const std::vector<const Specimen*>& specimens);

}  // namespace unknot::tool
