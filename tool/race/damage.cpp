#include "race/damage.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "model/ids.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

// A longer run is shown by the steps that the race turns on.
constexpr std::size_t most_turns_shown = 14;
constexpr std::size_t most_rows_shown = 5;
constexpr std::size_t most_columns_shown = 6;

std::string key_in_words(const Relation& table, const std::vector<Value>& row) {
  std::vector<std::string> parts;
  parts.reserve(table.key.size());
  for (const std::size_t place : table.key) {
    parts.push_back(equality_for(table.columns[place], row[place]));
  }
  parts.resize(std::min(parts.size(), most_columns_shown));
  return fmt::format("{}", fmt::join(parts, " AND "));
}

/// Empty if there is nothing to say. `column` comes first, whether or not it has changed.
std::string row_in_words(const RowChange& row, const Noise& noise, const std::string& column) {
  const Relation& table = *row.table;
  if (row.after.empty()) {
    return fmt::format("{} ({}): deleted", table.name, key_in_words(table, row.before));
  }
  std::vector<std::string> cells;
  for (std::size_t place = 0; place < row.after.size(); ++place) {
    const Column& one = table.columns[place];
    const bool is_news = row.before.empty() ? row.after[place] && !noise.covers(row, place)
                                            : noise.tells(row, place);
    if (is_news || one.name == column) {
      cells.insert(one.name == column ? cells.begin() : cells.end(),
                   one.sql + " = " + constant_for(row.after[place], one.type));
    }
  }
  if (cells.size() > most_columns_shown) {
    cells.resize(most_columns_shown);
    cells.emplace_back("...");
  }
  if (row.before.empty()) {
    return fmt::format("{} (a new row){}{}", table.name, cells.empty() ? "" : ": ",
                       fmt::join(cells, ", "));
  }
  return cells.empty() ? ""
                       : fmt::format("{} ({}): {}", table.name, key_in_words(table, row.before),
                                     fmt::join(cells, ", "));
}

class Teller {
 public:
  Teller(const Contest& contest, std::size_t lane, const Sign& sign)
      : contest_(contest),
        upset_(contest.upset().value()),
        lane_(lane),
        sign_(sign),
        reader_(contest.solo(lane)),
        rival_(contest.solo(1 - lane)) {}

  Race tell() {
    const SqlForm& write = reader_.form_at(sign_.write);
    // Any read of a row can feed its save, but each search has a purpose of its own.
    const bool is_a_save = sign_.kind == RaceKind::lost_update ||
                           sign_.kind == RaceKind::overwrite || sign_.kind == RaceKind::next_number;
    const bool is_of_one_value = sign_.kind == RaceKind::next_number ||
                                 (sign_.kind != RaceKind::overwrite && raced_row() != nullptr);
    race_ = {.id = stable_id({fmt::format(
                 "race {}.{}\n{}\n{}", sign_.table, is_of_one_value ? sign_.column : "",
                 is_a_save ? "" : reader_.form_at(sign_.read).reduced, write.reduced)}),
             .kind = sign_.kind,
             .lock_fault = lock_fault_in(reader_, sign_),
             .table = sign_.table,
             .column = sign_.column,
             .assumption = upset_.assumption.empty() ? sign_.assumption : upset_.assumption,
             .sessions = {name_in(0), name_in(1)}};
    race_.confidence = race_.assumption.empty() ? Confidence::confirmed : Confidence::possible;
    add_timeline();
    race_.damage = damage();
    race_.would_stop = sign_.would_stop;
    race_.rows_as_raced = rows_in_words(upset_.lap.changes);
    race_.rows_in_turn = rows_in_words(changes_in_turn());
    return std::move(race_);
  }

  [[nodiscard]] bool are_twins() const { return reader_.racer == rival_.racer; }
  [[nodiscard]] std::string name_in(std::size_t lane) const {
    const Racer& racer = *contest_.racers().at(lane);
    if (racer.name.empty()) {
      return fmt::format("r{}", lane + 1);
    }
    return are_twins() && lane == 1 ? racer.name + "_again" : racer.name;
  }
  [[nodiscard]] std::string name_of(const Lap::Turn& turn) const {
    return name_of_step(contest_.racers(), turn.lane, turn.step);
  }

 private:
  [[nodiscard]] std::size_t rival_write() const {
    if (are_twins() && reader_.form_at(sign_.write).names(sign_.table)) {
      return sign_.write;
    }
    std::optional<std::size_t> found;
    for (std::size_t step = rival_.racer->steps.size(); step-- > 0;) {
      const SqlForm& form = rival_.form_at(step);
      if (form.target && form.target->name == sign_.table &&
          (!found || form.assigned.contains(sign_.column))) {
        found = step;
      }
    }
    return found.value_or(rival_.racer->last_write().value_or(0));
  }

  void add_timeline() {
    const std::size_t theirs = rival_write();
    std::map<std::pair<std::size_t, std::size_t>, std::string> answers;
    for (const auto& [lane, sign] : upset_.signs) {
      if (sign.table == sign_.table && sign.kind == sign_.kind) {
        answers.try_emplace({lane, sign.read}, sign.saw);
      }
    }
    answers[{lane_, sign_.read}] = sign_.saw;
    for (const Lap::Turn& turn : upset_.lap.turns) {
      const Racer& racer = *contest_.racers().at(turn.lane);
      const bool is_own = turn.lane == lane_;
      const std::size_t write = is_own ? sign_.write : theirs;
      const bool is_stale = turn.step == sign_.read && (is_own || are_twins());
      const bool commits_it = racer.steps[turn.step].form->kind == SqlForm::Kind::commit &&
                              racer.are_in_one_block(write, turn.step);
      if (upset_.lap.turns.size() > most_turns_shown && !is_stale && turn.step != write &&
          !commits_it && !turn.waited) {
        ++race_.unshown_turns;
        continue;
      }
      race_.read = is_own && is_stale ? race_.timeline.size() : race_.read;
      if (turn.step == write) {
        (is_own ? race_.write : race_.rival_write) = race_.timeline.size();
      }
      race_.timeline.push_back(
          {turn.lane, name_of(turn), upset_.lap.heard.at(turn.lane)[turn.step].sql,
           racer.steps[turn.step].site, answers[{turn.lane, turn.step}], turn.waited});
    }
  }

  [[nodiscard]] const RowChange* raced_row() const {
    const auto found = std::ranges::find_if(upset_.lap.changes, [&](const RowChange& row) {
      return sign_.row != nullptr && row.meets(*sign_.row) && row.is_update();
    });
    return found != upset_.lap.changes.end() ? &*found : nullptr;
  }

  [[nodiscard]] std::string damage() const {
    const RowChange* raced = raced_row();
    const auto place = raced != nullptr ? raced->table->place_of(sign_.column) : std::nullopt;
    const std::string& name = race_.sessions.at(lane_);
    const std::string& other = race_.sessions.at(1 - lane_);
    if (sign_.saw.empty()) {
      return "Neither got an error, but the rows end as in neither serial order.";
    }
    std::string stale = fmt::format("{} got {} and went on. Run after {}, it gets {}.", name,
                                    sign_.saw, other, sign_.would_see);
    if (!place) {
      return stale;
    }
    const Column& column = raced->table->columns[*place];
    const auto in_words = [&](const Value& value) { return constant_for(value, column.type); };
    const std::string is = fmt::format("{} is {}", column.name, in_words(raced->after[*place]));
    const RowChange* theirs = rival_.change_to(*raced);
    if (sign_.kind == RaceKind::lost_update && sign_.fair_value && !rival_.is_displaced()) {
      const Decimal start = number_in(raced->before[*place]).value_or(0);
      const auto change_by = [&](const RowChange& row) {
        const Decimal change = number_in(row.after[*place]).value_or(0) - start;
        return (change < 0 ? "" : "+") + change.to_string();
      };
      return fmt::format("{}, but changes of {} and {} to {} leave {}.", is, change_by(*theirs),
                         change_by(*sign_.row), start.to_string(), *sign_.fair_value);
    }
    if (sign_.kind == RaceKind::lost_update && theirs->after[*place] == raced->after[*place]) {
      return fmt::format("{}, as after one request alone.", is);
    }
    if (sign_.kind == RaceKind::lost_update || sign_.kind == RaceKind::overwrite) {
      return fmt::format("{}, though {} had made it {}.", is, other,
                         in_words(theirs->after[*place]));
    }
    return column.type == Column::Type::integer || column.type == Column::Type::number
               ? is + ". " + stale
               : stale;
  }

  /// As far as that can be told.
  [[nodiscard]] std::vector<RowChange> changes_in_turn() const {
    const RowChange* raced = raced_row();
    const bool is_known =
        sign_.kind == RaceKind::overwrite || (sign_.fair_value && !rival_.is_displaced());
    if (raced != nullptr && is_known) {
      std::vector<RowChange> changes = upset_.lap.changes;
      const auto row = static_cast<std::size_t>(raced - upset_.lap.changes.data());
      changes[row].after.at(raced->table->place_of(sign_.column).value()) = sign_.fair_value;
      return changes;
    }
    return sign_.would_stop ? rival_.changes : upset_.in_turn.value_or(std::vector<RowChange>{});
  }

  /// Those of the table that it is about come first.
  [[nodiscard]] std::vector<std::string> rows_in_words(
      const std::vector<RowChange>& changes) const {
    std::vector<std::string> lines;
    for (const bool is_its_table : {true, false}) {
      for (const RowChange& row : changes) {
        const bool is_its_row =
            sign_.row != nullptr && (row.meets(*sign_.row) || row.before.empty());
        if ((row.table->bare_name == sign_.table) == is_its_table) {
          lines.push_back(row_in_words(row, contest_.noise(), is_its_row ? sign_.column : ""));
        }
      }
    }
    std::erase(lines, "");
    if (const std::size_t all = lines.size(); all > most_rows_shown) {
      lines.resize(most_rows_shown);
      lines.back() = "and " + counted(all + 1 - most_rows_shown, "more row");
    }
    return lines;
  }

  const Contest& contest_;
  const Upset& upset_;
  std::size_t lane_;
  const Sign& sign_;
  const Solo& reader_;
  const Solo& rival_;
  Race race_;
};

}  // namespace

std::vector<std::pair<std::size_t, Sign>> causes_of(const Upset& upset) {
  std::vector<std::pair<std::size_t, Sign>> causes{upset.signs.at(0)};
  std::set<std::string> tables{causes.front().second.table};
  for (const auto& [lane, sign] : upset.signs) {
    const bool is_another_fault = !causes.front().second.would_stop && sign.is_strong();
    if (lane == causes.front().first && is_another_fault && tables.insert(sign.table).second) {
      causes.emplace_back(lane, sign);
    }
  }
  return causes;
}

Race race_of(const Contest& contest, std::size_t lane, const Sign& sign) {
  return Teller{contest, lane, sign}.tell();
}

Race* keep_if_surer(Race race, std::vector<Race>& races) {
  const auto known = std::ranges::find(races, race.id, &Race::id);
  if (known == races.end()) {
    return &races.emplace_back(std::move(race));
  }
  if (known->confidence <= race.confidence) {
    return nullptr;
  }
  *known = std::move(race);
  return &*known;
}

void sort_races(std::vector<Race>& races) {
  std::ranges::sort(races, {},
                    [](const Race& race) { return std::tie(race.confidence, race.kind, race.id); });
}

Spec spec_of(const Contest& contest, const Sign& sign) {
  const Teller teller{contest, 0, sign};
  const Lap& lap = contest.upset().value().lap;
  Spec spec{.sessions = {{teller.name_in(0)}, {teller.name_in(1)}}, .permutations = {{}}};
  for (const std::size_t lane : lanes) {
    if (const std::string& settings = lap.racers.at(lane)->settings_sql; !settings.empty()) {
      spec.sessions[lane].setup = {settings};
    }
  }
  for (const Lap::Turn& turn : lap.turns) {
    spec.sessions[turn.lane].steps.push_back(
        {teller.name_of(turn), {lap.heard.at(turn.lane)[turn.step].sql}});
    spec.permutations.front().push_back({{turn.lane, turn.step}});
  }
  std::set<std::string> looks;
  for (const RowChange& row : lap.changes) {
    if (row.table->bare_name == sign.table ||
        (sign.row != nullptr && row.table == sign.row->table)) {
      looks.insert(fmt::format("SELECT * FROM {} ORDER BY 1;", row.table->sql));
    }
  }
  if (!looks.empty()) {
    spec.permutations.front().push_back({{0, spec.sessions[0].steps.size()}});
    spec.sessions[0].steps.push_back({"the_rows_now", {fmt::format("{}", fmt::join(looks, " "))}});
  }
  return spec;
}

}  // namespace unknot::tool
