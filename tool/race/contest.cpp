#include "race/contest.hpp"

#include <algorithm>

#include "race/orders.hpp"

namespace unknot::tool {
namespace {

// Of both requests together.
constexpr std::size_t most_steps_searched_in_full = 12;

/// A recorded statement may have failed, and the code gone on.
std::optional<std::string> mishap_in(const Racer& racer, const std::vector<Heard>& heard) {
  for (std::size_t step = 0; step < heard.size(); ++step) {
    const std::string& error = heard[step].reply.error;
    const bool is_recorded = racer.steps[step].recorded != RaceStep::not_recorded;
    const Player::Match match = heard[step].match;
    if (is_recorded ? match == Player::Match::other_outcome : !error.empty()) {
      return error.empty() ? "on the scratch copy it found other rows"
                           : "on the scratch copy it failed: " + error;
    }
    if (racer.is_guest && match == Player::Match::other_answer) {
      return "it would go another way on these rows";
    }
  }
  return std::nullopt;
}

bool have_same_outcomes(const Solo& one, const Solo& other) {
  return std::ranges::equal(one.heard, other.heard, [](const Heard& first, const Heard& second) {
    return first.reply.answer.tag == second.reply.answer.tag &&
           first.tables.size() == second.tables.size();
  });
}

bool may_vary(const Solo& solo) {
  return std::ranges::any_of(solo.changes,
                             [](const RowChange& row) { return row.before.empty(); }) ||
         std::ranges::any_of(solo.racer->steps, [](const RaceStep& step) {
           return (step.writes || step.form->tables.empty()) && !step.form->functions.empty();
         });
}

/// Whether a write's effect can change while its answer stays the same.
bool can_race_unseen(const Racer& racer, const Catalog& catalog) {
  for (std::size_t step = 0; step < racer.steps.size(); ++step) {
    if (reads_as_it_writes(racer.steps[step], catalog) || racer.clears_for_new_rows(step)) {
      return true;
    }
  }
  return false;
}

bool has_strayed(const Solo& solo) {
  return solo.match() == Player::Match::other_answer;
}

/// The signs that still count where the request that ran second left no trace.
std::vector<Sign> despite_stopping(std::vector<Sign> signs) {
  const bool surely_stops = !signs.empty() && signs.front().is_strong() && signs.front().would_stop;
  std::erase_if(signs, [&](const Sign& sign) { return surely_stops || sign.would_stop; });
  return signs;
}

std::size_t last_to_write(const Lap& lap) {
  std::size_t lane = 0;
  for (const Lap::Turn& turn : lap.turns) {
    lane = lap.racers.at(turn.lane)->steps[turn.step].writes ? turn.lane : lane;
  }
  return lane;
}

}  // namespace

Contest::Contest(Track& track, const Pairing& racers, Thoroughness thoroughness,
                 std::optional<Rehearsal>* first_alone)
    : track_(track), racers_(racers), thoroughness_(thoroughness) {
  std::optional<Rehearsal> unshared;
  const bool can_race = racers[0] == racers[1]
                            ? prepare_twins()
                            : prepare_rivals(first_alone != nullptr ? *first_alone : unshared);
  if (can_race) {
    for (Serial& serial : serials_) {
      serial.ending = noise_.ending_of(serial.changes);
    }
    search();
  }
}

bool Contest::prepare_twins() {
  if ((is_hasty() && does_the_server_refuse()) || !learn_solo(1)) {
    return false;
  }
  learn_noise(1);
  solos_[0] = solos_[1];
  serials_[0] = serials_[1] = run_second(1);
  return !is_hasty() || !serials_[1].signs.empty() ||
         can_race_unseen(*racers_[1], track_.catalog());
}

bool Contest::prepare_rivals(std::optional<Rehearsal>& first_alone) {
  // The second is the likelier to fail.
  if (!learn_solo(1) || (!first_alone && !learn_solo(0))) {
    return false;
  }
  if (!first_alone) {
    learn_noise(0);
    first_alone = {solos_[0], noise_};
  }
  solos_[0] = first_alone->solo;
  noise_ = first_alone->noise;
  serials_[0] = run_second(0);
  // A guest's own stale reads are judged at its own moment.
  if (is_hasty() && racers_[1]->is_guest && serials_[0].signs.empty() &&
      !can_race_unseen(*racers_[0], track_.catalog())) {
    return false;
  }
  learn_noise(1);
  serials_[1] = run_second(1);
  return true;
}

/// Most transactions that overlap with a copy of themselves get an error, or find their row gone.
/// That takes one run to show.
bool Contest::does_the_server_refuse() {
  const Racer& racer = *racers_[0];
  if (!racer.new_player || !racer.are_in_one_block(0, racer.steps.size() - 1)) {
    return false;
  }
  const auto has_failed = [](const Lap& lap, std::size_t lane) {
    const std::vector<Heard>& heard = lap.heard.at(lane);
    return !heard.empty() && heard.back().match == Player::Match::other_outcome &&
           !lap.racers.at(lane)->clears_for_new_rows(heard.size() - 1);
  };
  const Chooser overlap = overtaken_after(0, racer.steps.size() - 2);
  const Chooser until_one_fails = [&](const Lap& lap) {
    return has_failed(lap, 0) || has_failed(lap, 1) ? std::nullopt : overlap(lap);
  };
  const Lap lap = track_.run(racers_, until_one_fails, Track::Sequences::rewound);
  ++orders_run_;
  return has_failed(lap, 1) && lap.is_done(0);
}

Solo Contest::run_alone(const Racer& racer, std::size_t lane, Track::Sequences sequences) {
  Pairing alone{};
  alone.at(lane) = &racer;
  const auto until_it_fails = [&](const Lap& lap) {
    const std::vector<Heard>& heard = lap.heard.at(lane);
    const Player::Match limit =
        racer.is_guest ? Player::Match::other_answer : Player::Match::other_outcome;
    const bool has_failed = !heard.empty() && heard.back().match >= limit;
    return has_failed ? std::nullopt : in_turn(lane)(lap);
  };
  Lap lap = track_.run(alone, until_it_fails, sequences);
  return {&racer, std::move(lap.heard.at(lane)), std::move(lap.changes)};
}

bool Contest::learn_solo(std::size_t lane) {
  const Racer& racer = *racers_.at(lane);
  const Solo& solo = solos_.at(lane) = run_alone(racer, lane, Track::Sequences::rewound);
  obstacle_ = mishap_in(racer, solo.heard);
  return !obstacle_;
}

void Contest::learn_noise(std::size_t lane) {
  Solo& solo = solos_.at(lane);
  const Solo again =
      may_vary(solo) ? run_alone(*solo.racer, 1 - lane, Track::Sequences::moved_on) : Solo{};
  // SQL from a file may count on the keys that it draws the first time.
  noise_.learn(solo, have_same_outcomes(solo, again) ? &again : nullptr);
}

Contest::Serial Contest::run_second(std::size_t lane) {
  const Solo& solo = solos_.at(lane);
  const auto until_it_fails = [&](const Lap& lap) {
    const std::vector<Heard>& heard = lap.heard.at(lane);
    const bool has_failed =
        !heard.empty() &&
        heard.back().reply.answer.sqlstate != solo.heard[heard.size() - 1].reply.answer.sqlstate;
    return has_failed ? std::nullopt : in_turn(1 - lane)(lap);
  };
  Lap lap = track_.run(racers_, until_it_fails, Track::Sequences::rewound);
  ++orders_run_;
  const std::vector<Heard>& heard = lap.heard.at(lane);
  Serial serial{.changes = std::move(lap.changes),
                .signs = signs_in(solo, solos_.at(1 - lane), noise_, heard)};
  for (std::size_t step = 0; step < heard.size(); ++step) {
    // No statement follows from the last write's answer.
    const bool is_last = step == solo.racer->last_write() && heard[step].reply.error.empty();
    serial.is_faithful = serial.is_faithful && (is_last || solo.would_accept(step, heard[step]));
  }
  return serial;
}

void Contest::search() {
  const Interference interference{racers_, track_.catalog()};
  std::vector<Chooser> likely;
  for (const std::size_t lane : lanes) {
    if (thoroughness_ == Thoroughness::every_order || (lane == 1 && racers_[0] == racers_[1])) {
      break;
    }
    likely.push_back(committing_late(interference, lane, lane));
    if (const std::vector<Sign>& signs = serials_.at(lane).signs; !signs.empty()) {
      likely.push_back(overtaken_after(lane, signs.front().read));
    }
  }
  if (std::ranges::any_of(likely, [&](const Chooser& choose) { return try_order(choose); }) ||
      (is_hasty() &&
       racers_[0]->steps.size() + racers_[1]->steps.size() > most_steps_searched_in_full)) {
    return;
  }
  OrderTree tree{thoroughness_ == Thoroughness::every_order ? nullptr : &interference};
  while (!try_order([&](const Lap& lap) { return tree.choose(lap); }) && tree.advance()) {
  }
}

bool Contest::try_order(const Chooser& choose) {
  std::array<std::size_t, 2> accepted{};
  const auto is_faithful = [&](const Lap& lap) {
    for (const std::size_t lane : lanes) {
      for (std::size_t& step = accepted.at(lane); step < lap.next_step(lane); ++step) {
        const Heard& heard = lap.heard.at(lane)[step];
        if (!solos_.at(lane).would_accept(step, heard)) {
          return false;
        }
      }
    }
    return true;
  };
  Lap lap = track_.run(
      racers_,
      [&](const Lap& so_far) { return is_faithful(so_far) ? choose(so_far) : std::nullopt; },
      Track::Sequences::rewound);
  ++orders_run_;
  for (const std::vector<Heard>& heard : lap.heard) {
    has_deadlocked_ =
        has_deadlocked_ || (!heard.empty() && heard.back().reply.answer.sqlstate == "40P01");
  }
  if (!lap.is_complete() || !is_faithful(lap)) {
    return false;
  }
  std::optional<Upset> upset = judge(std::move(lap));
  if (upset && (!upset_ || upset->assumption.empty())) {
    upset_ = std::move(upset);
  }
  const bool has_only_weak_signs = std::ranges::all_of(serials_, [](const Serial& serial) {
    return !serial.signs.empty() && !serial.signs.front().is_strong();
  });
  return upset_ && (upset_->assumption.empty() || has_only_weak_signs);
}

std::optional<Upset> Contest::judge(Lap lap) const {
  const Ending ending = noise_.ending_of(lap.changes);
  // Then the second added nothing, just as if it had seen the first and stopped.
  const bool is_as_after_one = std::ranges::all_of(
      solos_, [&](const Solo& solo) { return noise_.ending_of(solo.changes) == ending; });
  const std::size_t last = last_to_write(lap);
  Upset upset;
  for (const std::size_t lane : {last, 1 - last}) {
    const Serial& serial = serials_.at(lane);
    const std::vector<Sign> signs = is_as_after_one ? despite_stopping(serial.signs) : serial.signs;
    if (signs.empty() && (serial.ending == ending || !serial.signs.empty())) {
      return std::nullopt;
    }
    if (serial.ending == ending && !signs.front().is_strong()) {
      upset.assumption = signs.front().assumption;
    }
    if (serial.is_faithful) {
      upset.in_turn = serial.changes;
    }
    for (const Sign& sign : signs) {
      upset.signs.emplace_back(lane, sign);
    }
  }
  std::ranges::stable_sort(upset.signs, {},
                           [](const auto& entry) { return !entry.second.is_strong(); });
  if (upset.signs.empty() ||
      (upset.in_turn && !upset.signs.front().second.is_strong() && upset.assumption.empty())) {
    upset.signs = {{last, sign_in_ending(lap, last)}};
    upset.assumption =
        upset.in_turn ? "" : "the answers that differ in a serial run change no write";
  }
  if (upset.assumption.empty()) {
    upset.assumption = upset.signs.front().second.assumption;
  }
  if (upset.assumption.empty() && std::ranges::any_of(solos_, has_strayed)) {
    upset.assumption = "the scratch copy differs from the recording in nothing that matters";
  }
  upset.lap = std::move(lap);
  return upset;
}

Sign Contest::sign_in_ending(const Lap& lap, std::size_t lane) const {
  const Ending& fair = serials_.at(lane).ending;
  const Ending raced = noise_.ending_of(lap.changes);
  const auto odd = std::ranges::find_if(lap.changes, [&](const RowChange& row) {
    const std::string print = noise_.print_of(row);
    return raced.count(print) > fair.count(print);
  });
  const Racer& racer = *racers_.at(lane);
  Sign sign{.kind = RaceKind::mixed_writes,
            .write = racer.last_write().value_or(0),
            .table = odd != lap.changes.end() ? odd->table->bare_name : ""};
  if (const auto& target = racer.steps[sign.write].form->target; target && sign.table.empty()) {
    sign.table = target->name;  // the row is one that should have changed
  }
  for (std::size_t step = 0; step < racer.steps.size(); ++step) {
    const auto& target = racer.steps[step].form->target;
    sign.write = target && target->name == sign.table ? step : sign.write;
  }
  const SqlForm& write = *racer.steps[sign.write].form;
  sign.read = sign.write;
  for (std::size_t step = 0; step < sign.write; ++step) {
    sign.read = racer.clears_for_new_rows(step) && racer.steps[step].form->names(sign.table)
                    ? step
                    : sign.read;
  }
  if (sign.read != sign.write) {
    sign.kind = RaceKind::missed_rows;
  } else if (write.has_subquery && write.kind == SqlForm::Kind::insert && write.calls("max")) {
    sign.kind = RaceKind::next_number;
  } else if (write.has_subquery && (write.calls("sum") || write.calls("count"))) {
    sign.kind = RaceKind::stale_total;
  }
  sign.column = write.computed.size() == 1 ? *write.computed.begin() : "";
  return sign;
}

}  // namespace unknot::tool
