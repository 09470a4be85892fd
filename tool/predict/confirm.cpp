#include "predict/confirm.hpp"

#include <algorithm>
#include <numeric>

#include "predict/describe.hpp"
#include "predict/easing.hpp"
#include "predict/survey.hpp"
#include "predict/transplant.hpp"
#include "record/dump.hpp"

namespace unknot::tool {
namespace {

constexpr std::chrono::milliseconds longest_check{20'000};
constexpr std::chrono::milliseconds longest_fix_trial{3'000};

/// What comes after its wait plays no part in the cycle.
std::size_t last_step_of(const CycleParty& party) {
  const Sample& sample = *party.specimen->sample;
  return sample.is_blurred && !party.specimen->is_surveyed ? sample.script.statements.size()
                                                           : party.waits.step;
}

std::vector<Specimen> survey_parties(Rewind& rewind, const Cycle& cycle, Trial trial,
                                     const KeyOrders& orders) {
  const StartingState& state = cycle.parties[trial.host].specimen->state;
  std::vector<Specimen> surveyed(cycle.parties.size());
  Transplanter transplanter{cycle.naming};
  for (std::size_t turn = 0; turn < cycle.parties.size(); ++turn) {
    const std::size_t place = (trial.host + turn) % cycle.parties.size();
    const Specimen& before = *cycle.parties[place].specimen;
    const bool is_guest = trial.transplants && turn > 0;
    Specimen& after = surveyed[place] =
        survey(rewind, *before.sample, state,
               is_guest ? transplanter.rewritten(before) : rewind.sql_of(before.sample->script));
    after.variation = before.variation;
    orders.rank(after);
    const std::size_t last_step = last_step_of(cycle.parties[place]);
    if (after.steps.size() <= last_step) {
      throw Unreplayable{after.failure};
    }
    if (is_guest && !transplanter.took_hold(before, after, last_step)) {
      throw Unreplayable{"one transaction could not be rewritten to use the other's rows"};
    }
    transplanter.add_host(after);
  }
  return surveyed;
}

bool only_reads(const Specimen& specimen, std::size_t step) {
  const Footprint& footprint = specimen.steps[step];
  const StatementWords& words = specimen.sample->script.statements[step]->shape->words;
  return words.starts({"select"}) && !words.has("set_config") && footprint.written.empty() &&
         footprint.freed.empty() && std::ranges::all_of(footprint.locks, [](const Lock& lock) {
           return lock.kind == Lock::Kind::table &&
                  lock.mode == static_cast<int>(TableLock::access_share);
         });
}

SpecSession session_of(Rewind& rewind, const Specimen& specimen, std::size_t place,
                       std::size_t last_step, bool keeps_reads) {
  SpecSession session{.name = party_name(place),
                      .setup = SqlBlock{rewind.opening_of(specimen.sample->script)}};
  bool has_session_locks = false;
  for (std::size_t step = 0; step <= last_step && step < specimen.sql.size(); ++step) {
    const SqlShape& shape = *specimen.sample->script.statements[step]->shape;
    has_session_locks = has_session_locks || shape.words.has_part("advisory_lock");
    if (!specimen.sql[step].empty() &&
        (keeps_reads || shape.kind == SqlShape::Kind::setting || !only_reads(specimen, step))) {
      session.steps.push_back({step_name(place, step), {specimen.sql[step]}});
    }
  }
  const bool commits = last_step == specimen.sql.size() && specimen.sample->script.commits;
  session.steps.push_back(
      {step_name(place, specimen.sql.size()), {commits ? "COMMIT" : "ROLLBACK"}});
  if (has_session_locks) {
    session.steps.push_back(
        {step_name(place, specimen.sql.size() + 1), {"SELECT pg_advisory_unlock_all()"}});
  }
  return session;
}

/// A plain read matters only to a lock that shuts out readers.
bool shuts_out_readers(const Specimen& specimen) {
  return std::ranges::any_of(specimen.steps, [](const Footprint& step) {
    return std::ranges::any_of(step.locks, [](const Lock& lock) {
      return lock.kind == Lock::Kind::table &&
             lock.mode == static_cast<int>(TableLock::access_exclusive);
    });
  });
}

}  // namespace

std::vector<Trial> trials_for(const Cycle& cycle) {
  std::vector<std::size_t> hosts(cycle.parties.size());
  std::iota(hosts.begin(), hosts.end(), 0);
  const auto state_of = [&](std::size_t host) {
    return cycle.parties[host].specimen->state.place();
  };
  std::ranges::stable_sort(hosts, {}, state_of);
  hosts.erase(std::ranges::unique(hosts, {}, state_of).begin(), hosts.end());

  const bool can_transplant = std::ranges::all_of(
      cycle.parties, [](const CycleParty& party) { return party.specimen->is_surveyed; });
  std::vector<Trial> trials;
  for (const bool transplants : {false, true}) {
    for (const std::size_t host : hosts) {
      if (transplants ? can_transplant : (cycle.naming == Naming::as_seen || !can_transplant)) {
        trials.push_back({host, transplants});
      }
    }
  }
  if (can_transplant) {
    trials.push_back({hosts.back(), true, true});
  }
  return trials;
}

CheckOutcome try_cycle(Rewind& rewind, const Cycle& cycle, Trial trial,
                       const TrialOptions& options) {
  rewind.go_to(cycle.parties[trial.host].specimen->state, options.deadline);
  if (trial.eases) {
    const Relations& relations = rewind.relations();
    rewind.alter(easing_sql(cycle, trial.host, rewind.stepper().control(), relations));
  }
  const std::vector<Specimen> surveyed = survey_parties(rewind, cycle, trial, *options.key_orders);
  std::vector<const Specimen*> together;
  CheckInput input;
  for (const Specimen& specimen : surveyed) {
    const std::size_t place = together.size();
    together.push_back(&specimen);
    input.spec.sessions.push_back(session_of(rewind, specimen, place,
                                             last_step_of(cycle.parties[place]),
                                             std::ranges::any_of(surveyed, shuts_out_readers)));
  }
  const bool is_as_recorded = cycle.naming == Naming::as_seen && !trial.transplants &&
                              std::ranges::none_of(surveyed, &Specimen::misses_rows);
  if (!is_as_recorded && find_cycles(together, Naming::as_seen).found.empty()) {
    throw Unreplayable{"on the scratch copy they did not lock the same rows"};
  }

  const ScratchDatabase& start = rewind.release();
  CheckOutcome outcome = check(input, {.server = options.server,
                                       .template_name = start.name(),
                                       .time_limit = longest_check,
                                       .seeks_shortest = false,
                                       .expects_rows = false,
                                       .fix_time_limit = longest_fix_trial});
  if (outcome.result.verdict == CheckResult::Verdict::incomplete) {
    throw Unreplayable{"the search of their orders was incomplete: " + outcome.result.gaps.front()};
  }
  if (outcome.reproduction && options.wants_reproduction) {
    try {
      outcome.reproduction->setup = dump_database(start.conninfo());
    } catch (const std::exception& error) {
      outcome.reproduction.reset();
      outcome.result.gaps = {error.what()};
    }
  }
  return outcome;
}

}  // namespace unknot::tool
