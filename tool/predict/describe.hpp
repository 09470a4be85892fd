// A cycle as a finding, before any replay.
#pragma once

#include "model/record_result.hpp"
#include "predict/cycles.hpp"
#include "predict/inliner.hpp"

namespace unknot::tool {

/// "t1" for the first party, and "a3" for its third statement.
std::string party_name(std::size_t party);
std::string step_name(std::size_t party, std::size_t step);

/// The shapes of the statements with which the party holds and waits.
std::string party_signature(const CycleParty& party);
std::string stable_id(std::vector<std::string> parts);

std::string statement_text(const Specimen& specimen, std::size_t step, Inliner& inliner);
TransactionSource source_of(const Sample& sample, const Recording& recording);
/// Sentences on what the cycle assumes, each after a space.
std::string remarks_on(const Cycle& cycle);

RecordFinding describe(const Cycle& cycle, const Recording& recording, Inliner& inliner);

}  // namespace unknot::tool
