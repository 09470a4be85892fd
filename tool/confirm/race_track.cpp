#include "confirm/race_track.hpp"

#include <algorithm>

#include <libpq-fe.h>

#include "confirm/checkpoint.hpp"
#include "confirm/replies.hpp"
#include "observe/read_catalog.hpp"
#include "race/outcome.hpp"

namespace unknot::tool {
namespace {

// Those written in C, as an extension's are, work out a value and leave tables alone.
constexpr std::string_view users_functions_sql = R"(
  SELECT proname::text, bool_or(provolatile = 'v') FROM pg_catalog.pg_proc
  JOIN pg_catalog.pg_language ON pg_language.oid = prolang
  WHERE pg_proc.oid >= 16384 AND lanname NOT IN ('c', 'internal') GROUP BY proname)";

Heard heard_in(const SteppedSession::Reply& reply, const Catalog& catalog) {
  Heard heard{.reply = answer_in(reply, &catalog)};
  const pg_result* result = reply.get();
  for (int column = 0; column < PQnfields(result); ++column) {
    const bool has_origin = heard.reply.origins[static_cast<std::size_t>(column)] != nullptr;
    heard.tables.push_back(
        has_origin ? catalog.by_oid(catalog.by_oid(PQftable(result, column))->root) : nullptr);
  }
  for (int row = 0; row < PQntuples(result); ++row) {
    AnswerRow& values = heard.rows.emplace_back();
    for (int column = 0; column < PQnfields(result); ++column) {
      values.push_back(PQgetisnull(result, row, column) == 0
                           ? Value{PQgetvalue(result, row, column)}
                           : std::nullopt);
    }
  }
  return heard;
}

/// A partition may have its table's columns in another order.
std::vector<std::vector<Value>> values_as_in(const Relation& table, const FoundRows& rows) {
  std::vector<std::vector<Value>> all;
  for (const auto& [place, row] : rows) {
    std::vector<Value>& values = all.emplace_back();
    for (const Column& column : table.columns) {
      values.push_back(row->values.at(row->table->place_of(column.name).value()));
    }
  }
  return all;
}

class LapRunner {
 public:
  LapRunner(const Venue& venue, const Pairing& racers) : venue_(venue), lap_{racers} {
    for (const std::size_t lane : lanes) {
      const Racer* racer = racers.at(lane);
      if (racer != nullptr && !racer->settings_sql.empty()) {
        session(lane).run(racer->settings_sql);
      }
      if (racer != nullptr && racer->new_player) {
        players_.at(lane) = racer->new_player(lane);
      }
    }
  }

  Lap run(const Chooser& choose) {
    for (auto lane = choose(lap_); lane; lane = choose(lap_)) {
      start(*lane);
      settle();
      lap_.turns.back().waited = lap_.is_waiting.at(*lane);
      // Its connection would close now, and free what it still holds.
      if (lap_.is_done(*lane) && lap_.racers.at(1 - *lane) != nullptr) {
        session(*lane).run("ROLLBACK; SELECT FROM pg_catalog.pg_advisory_unlock_all()");
        settle();
      }
    }
    // A waiter goes first: once the holder rolls back, it could run on and commit.
    for (const std::size_t lane : lanes) {
      may_have_committed_ = may_have_committed_ || session(lane).is_busy();
      venue_.stepper.cancel_step(lane);
    }
    for (const std::size_t lane : lanes) {
      if (lap_.racers.at(lane) != nullptr) {
        reset_session(session(lane));
      }
    }
    return std::move(lap_);
  }

  [[nodiscard]] bool may_have_committed() const { return may_have_committed_; }

 private:
  SteppedSession& session(std::size_t lane) { return venue_.stepper.session(lane); }
  [[nodiscard]] const RaceStep& current(std::size_t lane) const {
    return lap_.racers.at(lane)->steps.at(lap_.next_step(lane));
  }

  void start(std::size_t lane) {
    const RaceStep& step = current(lane);
    std::string& sql = sql_.at(lane);
    sql = step.recorded != RaceStep::not_recorded ? players_.at(lane)->sql_for(step.recorded)
                                                  : step.sql;
    sql = step.edit ? step.edit(sql).value_or(sql) : sql;
    lap_.turns.push_back({lane, lap_.next_step(lane)});
    lap_.is_waiting.at(lane) = true;
    session(lane).start(sql, step.copy_data);
  }

  /// Until each is idle, or waits for the other while that one is idle.
  void settle() {
    constexpr std::chrono::microseconds longest_between_looks{10'000};
    std::chrono::microseconds interval{1'000};
    while (collect() > 0) {
      if (pg::has_passed(venue_.deadline)) {
        throw DeadlinePassed{};
      }
      const std::array were_waiting = lap_.is_waiting;
      venue_.stepper.wait_for_input(pg::Clock::now() + interval);
      const bool is_one_stuck = collect() == 1 && lap_.is_waiting == were_waiting;
      if (is_one_stuck && !venue_.stepper.wait_graph().at(were_waiting[0] ? 0 : 1).empty()) {
        return;
      }
      interval = std::min(2 * interval, longest_between_looks);
    }
  }

  /// Returns how many are still busy.
  std::ptrdiff_t collect() {
    for (const std::size_t lane : lanes) {
      if (!lap_.is_waiting.at(lane) || !session(lane).advance()) {
        continue;
      }
      const RaceStep& step = current(lane);
      Heard heard = heard_in(last_reply(session(lane)), venue_.catalog);
      heard.sql = std::move(sql_.at(lane));
      if (step.recorded != RaceStep::not_recorded) {
        heard.match = players_.at(lane)->hear(step.recorded, heard.reply);
      }
      may_have_committed_ =
          may_have_committed_ || (PQtransactionStatus(session(lane).raw()) == PQTRANS_IDLE &&
                                  (step.form->kind != SqlForm::Kind::read || step.is_opaque));
      lap_.heard.at(lane).push_back(std::move(heard));
      lap_.is_waiting.at(lane) = false;
    }
    return std::ranges::count(lap_.is_waiting, true);
  }

  const Venue& venue_;
  Lap lap_;
  std::array<std::unique_ptr<Player>, 2> players_;
  std::array<std::string, 2> sql_;  // of the steps that are running
  bool may_have_committed_ = false;
};

std::vector<RaceStep> steps_of(const Pairing& racers) {
  std::vector<RaceStep> steps;
  for (const Racer* racer : racers) {
    if (racer != nullptr) {
      steps.insert(steps.end(), racer->steps.begin(), racer->steps.end());
    }
  }
  return steps;
}

}  // namespace

RaceTrack::RaceTrack(const Venue& venue)
    : venue_(venue),
      sequences_(venue.stepper.control(), venue.catalog),
      database_(venue.stepper.control()
                    .exec("SELECT oid FROM pg_database WHERE datname = current_database()")
                    .value<std::uint32_t>()),
      catalog_print_(catalog_print(venue.stepper.control())) {
  for (const Row row : venue.stepper.control().exec(users_functions_sql)) {
    functions_[row.get<std::string>(0)] = row.get<bool>(1);
  }
}

Lap RaceTrack::run(const Pairing& racers, const Chooser& choose, Sequences sequences) {
  Connection& control = venue_.stepper.control();
  if (pg::has_passed(venue_.deadline)) {
    throw DeadlinePassed{};
  }
  // A Player follows the keys that it gets, whichever they are.
  const Racer& any = racers[0] != nullptr ? *racers[0] : *racers[1];
  if (sequences == Sequences::rewound && !any.new_player) {
    rewind_sequences();
  }
  RowCheckpoint checkpoint{venue_.keeper, venue_.wal};
  LapRunner runner{venue_, racers};
  Lap lap = runner.run(choose);

  std::set<std::string> ordered;
  bool runs_code = false;
  for (const RaceStep& step : steps_of(racers)) {
    runs_code = runs_code || step.is_opaque;
    // Such a search finds whichever row lies first.
    for (const NamedTable& table : step.form->tables) {
      ordered.insert(step.form->has_limit && !step.form->is_ordered ? table.name : "");
    }
  }
  if (runs_code && catalog_print(control) != catalog_print_) {
    throw Unreplayable{"a function in it makes or empties a table"};
  }
  const auto lost = runner.may_have_committed()
                        ? checkpoint.lost_rows(control, catalog(), database_)
                        : RowCheckpoint::RowsByTable{};
  for (const auto& [table, old] : lap.is_complete() ? lost : RowCheckpoint::RowsByTable{}) {
    const Relation& whole = *catalog().by_oid(table->root);
    const FoundRows made =
        rows_in(control.exec(rows_query(*table, checkpoint.is_new_sql())), *table);
    std::ranges::move(changes_between(whole, values_as_in(whole, old), values_as_in(whole, made)),
                      std::back_inserter(lap.changes));
  }
  checkpoint.restore(control, lost, ordered);
  return lap;
}

bool RaceTrack::try_definition(const std::string& sql) {
  Connection& control = venue_.stepper.control();
  try {
    control.exec(sql);
  } catch (const ConnectionLost&) {
    throw;
  } catch (const Error&) {
    return false;
  }
  catalog_print_ = catalog_print(control);
  return true;
}

void RaceTrack::prepare(Racer& racer, bool knows_writes) const {
  for (RaceStep& step : racer.steps) {
    for (const std::string& name : step.form->functions) {
      if (const auto function = functions_.find(name); function != functions_.end()) {
        step.is_opaque = true;
        step.writes = step.writes || (function->second && !knows_writes);
      }
    }
  }
  expose_commits(racer, catalog());
}

std::optional<std::string> RaceTrack::obstacle_to(const Racer& racer) const {
  for (const RaceStep& step : racer.steps) {
    const SqlForm& form = *step.form;
    if (form.changes_tables || form.is_unsafe) {
      return form.is_unsafe ? "it reaches outside its database" : "it defines or empties a table";
    }
    if (form.target && std::ranges::any_of(catalog().in_any_schema(form.target->name),
                                           [](const Relation* one) { return one->is_unlogged; })) {
      return "it writes to the unlogged table " + form.target->name;
    }
  }
  return std::nullopt;
}

void RaceTrack::rewind_sequences() {
  sequences_.restore_all(venue_.stepper.control());
}

}  // namespace unknot::tool
