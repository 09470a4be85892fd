#include "predict/describe.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "report/wording.hpp"
#include "values/sha256.hpp"

namespace unknot::tool {
namespace {

LockUse use_of(const Specimen& specimen, LockPlace place, std::size_t turn) {
  const Lock& lock = specimen.at(place);
  const bool has_key = specimen.is_surveyed || lock.kind != Lock::Kind::row;
  LockUse use{.target = {lock.kind, lock.table, has_key ? lock.id : "", lock.index},
              .mode = lock.typed_mode(),
              .step = turn};
  const Statements& statements = specimen.sample->script.statements;
  if (const auto cause = specimen.causes.find(place); cause != specimen.causes.end()) {
    use.cause = cause->second;
  } else if (!lock.table.empty() && (place.step == statements.size() ||
                                     !statements[place.step]->shape->words.mentions(lock.table))) {
    use.cause.kind = use.mode == LockMode{RowLock::key_share} ? LockCause::Kind::foreign_key
                                                              : LockCause::Kind::indirect;
  }
  return use;
}

}  // namespace

std::string party_name(std::size_t party) {
  return fmt::format("t{}", party + 1);
}

std::string step_name(std::size_t party, std::size_t step) {
  return fmt::format("{}{}", static_cast<char>('a' + party), step + 1);
}

std::string party_signature(const CycleParty& party) {
  const Statements& statements = party.specimen->sample->script.statements;
  std::string signature;
  for (const LockPlace place : {party.holds, party.waits}) {
    signature += fmt::format(
        "{}\n{}\n", party.specimen->at(place).table,
        place.step < statements.size() ? statements[place.step]->shape->text : "commit");
  }
  return signature;
}

std::string stable_id(std::vector<std::string> parts) {
  std::ranges::sort(parts);
  const Bytes hash = detail::sha256(fmt::format("{}", fmt::join(parts, "\n")));
  std::string id;
  for (const auto byte : std::span{hash}.first(6)) {
    id += fmt::format("{:02x}", static_cast<unsigned>(byte));
  }
  return id;
}

std::string statement_text(const Specimen& specimen, std::size_t step, Inliner& inliner) {
  const Statements& statements = specimen.sample->script.statements;
  if (step == statements.size()) {
    return "COMMIT";
  }
  return specimen.is_surveyed ? specimen.sql.at(step) : inliner.sql_of(*statements.at(step));
}

TransactionSource source_of(const Sample& sample, const Recording& recording) {
  TransactionSource source{.application = sample.application,
                           .runs = recording.runs_by_shape.at(sample.shape)};
  for (const auto& statement : sample.script.statements) {
    source.tags.merge(comment_tags(statement->sql));
  }
  return source;
}

std::string remarks_on(const Cycle& cycle) {
  Tables own_tables;
  bool is_reversed = false;
  for (const CycleParty& party : cycle.parties) {
    const Variation& variation = party.specimen->variation;
    own_tables.insert(variation.own_tables.begin(), variation.own_tables.end());
    is_reversed = is_reversed || variation.reversed;
  }
  std::string sentences;
  if (is_reversed) {
    sentences += " The code takes these keys unsorted, so one run was given them in another order.";
  }
  if (cycle.is_doubtful()) {
    sentences += " That order cannot arise if the first or the last is set apart on purpose.";
  }
  if (!own_tables.empty()) {
    sentences += fmt::format(" Each has rows of its own in {}, so those guard nothing.",
                             listed({own_tables.begin(), own_tables.end()}));
  }
  for (std::size_t place = 0; place < cycle.parties.size(); ++place) {
    const Statements& statements = cycle.parties[place].specimen->sample->script.statements;
    const auto deletes = [](const auto& one) { return one->shape->words.starts({"delete"}); };
    if (statements.size() > 1 && std::ranges::all_of(statements, deletes)) {
      sentences += fmt::format(" If {} only cleans up after a test, leave it out with --ignore.",
                               party_name(place));
    }
  }
  return sentences;
}

RecordFinding describe(const Cycle& cycle, const Recording& recording, Inliner& inliner) {
  RecordFinding finding{.confidence = cycle.naming == Naming::as_seen ? Confidence::predicted
                                                                      : Confidence::possible};
  DeadlockCase& found = finding.deadlock;
  const auto add_turn = [&](std::size_t party, std::size_t step, TimelineStep::Effect effect) {
    found.timeline.push_back({party, step_name(party, step),
                              statement_text(*cycle.parties[party].specimen, step, inliner), "",
                              effect});
    return found.timeline.size() - 1;
  };

  std::vector<std::string> signatures;
  std::vector<std::optional<std::size_t>> holding_turns;
  for (const CycleParty& party : cycle.parties) {
    const std::size_t place = signatures.size();
    signatures.push_back(party_signature(party));
    found.sessions.push_back({party_name(place)});
    finding.sources.push_back(source_of(*party.specimen->sample, recording));
    finding.sources.back().session = party_name(place);
    finding.involves_ddl =
        finding.involves_ddl || party.specimen->sample->role != Sample::Role::application;
    holding_turns.emplace_back();
    if (party.holds.step != party.waits.step) {
      holding_turns.back() = add_turn(place, party.holds.step, TimelineStep::Effect::done);
    }
  }
  for (std::size_t place = 0; place < cycle.parties.size(); ++place) {
    const CycleParty& party = cycle.parties[place];
    const std::size_t turn = add_turn(place, party.waits.step, TimelineStep::Effect::waits);
    found.cycle.push_back(
        {place, use_of(*party.specimen, party.holds, holding_turns[place].value_or(turn)),
         use_of(*party.specimen, party.waits, turn)});
  }
  finding.id = stable_id(signatures);
  return finding;
}

}  // namespace unknot::tool
