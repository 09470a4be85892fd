#include "confirm/understudy.hpp"

#include <algorithm>
#include <ranges>
#include <span>

namespace unknot::tool {
namespace {

constexpr std::size_t most_kin_consulted = 200;

/// Another value of the same form, such as a valid UUID.
std::string varied(std::string value) {
  // Keys that are drawn in a row may differ in their last digit alone.
  constexpr int most_digits_changed = 6;
  int changed = 0;
  for (char& byte : value | std::views::reverse) {
    if (byte >= '0' && byte <= '9' && changed++ < most_digits_changed) {
      byte = static_cast<char>(byte < '5' ? byte + 5 : byte - 5);
    }
  }
  return value;
}

bool is_own_key(const Constant& constant) {
  const Relation& table = *constant.table;
  return table.key.size() == 1 && &table.columns[table.key.front()] == constant.column &&
         !constant.column->parent;
}

/// The application draws such keys itself, and would draw others for a second request.
void vary_new_keys(const Profile& profile, Binding& binding) {
  std::set<std::string> known;
  for (const ProfiledStep& step : profile.steps) {
    const bool inserts = step.statement->form->kind == SqlForm::Kind::insert;
    for (const Constant& constant : step.constants) {
      const std::string value = constant.value.value_or("");
      const bool is_key = constant.use == Slot::Use::stores && constant.column->is_key &&
                          !constant.column->parent && constant.column->type != Column::Type::time;
      if (inserts && is_key && is_distinctive(value) && !known.contains(value)) {
        binding.values.try_emplace({any_domain, value}, varied(value));
      }
    }
    for (const Constant& constant : step.constants) {
      known.insert(constant.use == Slot::Use::picks ? constant.value.value_or("") : "");
    }
    for (const AnswerRow& row : inserts ? std::vector<AnswerRow>{} : rows_of(step.answer)) {
      for (const Value& value : row) {
        known.insert(value.value_or(""));
      }
    }
  }
}

class RecordedPlayer : public Player {
 public:
  RecordedPlayer(Stage& stage, const Profile& profile, Binding binding, const Workload& workload,
                 bool is_guest)
      : inliner_(stage.inliner()),
        control_(stage.stepper().control()),
        profile_(profile),
        follower_(profile, std::move(binding), workload, no_evidence_),
        is_guest_(is_guest) {}

  std::string sql_for(std::size_t recorded) override {
    const ProfiledStep& step = profile_.steps.at(recorded);
    std::vector<Value> values = follower_.values_for(recorded);
    for (std::size_t at = 0; at < values.size(); ++at) {
      const Constant& constant = step.constants[at];
      if (constant.column != nullptr && constant.value && values[at] == constant.value) {
        values[at] = passed_on(constant);
      }
    }
    return inliner_.sql_of(*step.statement, values, control_);
  }

  Match hear(std::size_t recorded, const ReplayedAnswer& replayed) override {
    const ProfiledStep& step = profile_.steps.at(recorded);
    const auto difference = follower_.compare(recorded, replayed);
    const bool has_other_values = note_values(step, replayed);
    const bool finds_no_row = is_a_write(*step.statement) && row_count_of(replayed.answer) == 0 &&
                              row_count_of(step.answer) > 0;
    if (finds_no_row || (difference && difference->kind == Difference::Kind::error)) {
      return Match::other_outcome;
    }
    if (difference) {
      return Match::other_answer;
    }
    return has_other_values ? Match::other_values : Match::as_recorded;
  }

 private:
  /// What the Follower does not pass on: a new row's key in a column with no foreign key, and a
  /// value that is read only to be saved again.
  [[nodiscard]] Value passed_on(const Constant& constant) const {
    const Column& column = *constant.column;
    const bool may_refer = !column.parent && !is_own_key(constant) &&
                           (column.name.ends_with("_id") || column.name.ends_with("Id"));
    if (const auto made = new_keys_.find(*constant.value); may_refer && made != new_keys_.end()) {
      return made->second;
    }
    const auto read = values_read_.find({column.domain, *constant.value});
    return constant.use == Slot::Use::stores && read != values_read_.end() ? read->second
                                                                           : constant.value;
  }

  /// Returns whether any but keys and times differ from the recorded ones.
  bool note_values(const ProfiledStep& step, const ReplayedAnswer& replayed) {
    const bool inserts = step.statement->form->kind == SqlForm::Kind::insert;
    if (!inserts && !is_guest_) {
      return false;
    }
    const std::vector<AnswerRow> old = rows_of(step.answer);
    const std::vector<AnswerRow> now = rows_of(replayed.answer);
    bool differs = false;
    for (std::size_t row = 0; row < std::min(old.size(), now.size()); ++row) {
      for (std::size_t column = 0; column < std::min(old[row].size(), now[row].size()); ++column) {
        const Column* origin = replayed.origins[column];
        const Value& before = old[row][column];
        const bool is_key = origin != nullptr && origin->is_key;
        if (inserts && is_key && origin->is_filled_by_server && before) {
          new_keys_[*before] = now[row][column];
        }
        const bool is_comparable = !inserts && !is_key &&
                                   !(*step.answer.columns)[column].is_binary &&
                                   (origin == nullptr || origin->type != Column::Type::time);
        differs = differs || (is_comparable && before != now[row][column]);
        if (is_comparable && origin != nullptr && before && before != now[row][column] &&
            old.size() == 1) {
          values_read_[{origin->domain, *before}] = now[row][column];
        }
      }
    }
    return differs;
  }

  const StateColumns no_evidence_{{}};
  Inliner& inliner_;
  Connection& control_;
  const Profile& profile_;
  Follower follower_;
  bool is_guest_;
  std::map<std::string, Value> new_keys_;
  std::map<Cell, Value> values_read_;
};

}  // namespace

Understudy::Understudy(Stage& stage, const Request& request, const std::vector<const Request*>& kin,
                       const Workload& workload)
    : stage_(stage),
      request_(request),
      kin_(kin),
      workload_(workload),
      whole_(*request.units.back()),
      profile_{.unit = &whole_, .moment = whole_.moment, .catalog = stage.catalog()},
      settings_sql_(stage.settings_of(*request.units.front())) {
  whole_.steps = request.statements();
  SteppedSession& session = stage.stepper().session(0);
  std::string sql = stage.opening_of(*request.units.front());
  for (const Statement* step : whole_.steps) {
    sql += step->form->name == "search_path" ? sql_with_values(*step) + "\n;" : "";
  }
  const auto schemas = ask_in(session, sql + "SELECT current_schemas(false)::text[]")
                           .value<std::vector<std::string>>();
  for (const Statement* step : whole_.steps) {
    std::vector<Value> values = stage.inliner().values_in(*step, session);
    profile_.steps.push_back(
        {step, constants_of(*step->form, std::move(values), *profile_.catalog, schemas),
         step->answer});
  }
  reset_session(session);
}

RaceStep Understudy::step_at(std::size_t number) const {
  const Statement& statement = *whole_.steps[number];
  const SqlForm& form = *statement.form;
  RaceStep step{.form = statement.form,
                .site = workload_.relays.site_of(statement),
                .recorded = number,
                .copy_data = &statement.copy_data,
                .writes = is_a_write(statement),
                .is_opaque = form.calls("advisory") || form.kind == SqlForm::Kind::other};
  const bool is_empty = row_count_of(statement.answer) == 0;
  if (step.writes || (!is_empty && !form.calls("count"))) {
    return step;
  }
  for (const Request* run : std::span{kin_}.first(std::min(kin_.size(), most_kin_consulted))) {
    // In a loop, one round may find its row while another inserts one.
    const Statements all = run->statements();
    const auto is_alike = [&](const Statement* other) { return other->form == statement.form; };
    if (std::ranges::count_if(all, is_alike) != 1) {
      continue;
    }
    const auto other = std::ranges::find_if(all, is_alike);
    const std::vector<AnswerRow> rows = rows_of((*other)->answer);
    if (!rows.empty() &&
        std::any_of(other, all.end(), [](const Statement* later) { return is_a_write(*later); })) {
      step.goes_on_with_rows = is_empty;
      step.usual_answers.insert(rows.front().front());
    }
  }
  return step;
}

void Understudy::add_unit(const Unit& unit, std::size_t first, Racer& racer) const {
  const std::size_t count = unit.steps.size() - unit.inherited;
  // In a test that is rolled back, only a savepoint marks a transaction of the application.
  const bool is_block = count > 2 || (unit.moment.statement == 0 && unit.begin != nullptr);
  if (is_block) {
    racer.steps.push_back(step_for("", unit.begin != nullptr ? *unit.begin->sql : "BEGIN"));
    racer.keeps_snapshot = racer.keeps_snapshot || raises_isolation(racer.steps.back().sql);
  }
  for (const Statement* setting : *unit.settings) {
    if (is_block && setting->form->kind == SqlForm::Kind::local_setting) {
      racer.steps.push_back(step_for("", sql_with_values(*setting)));
    }
  }
  for (std::size_t number = first; number < first + count; ++number) {
    const Statement& statement = *whole_.steps[number];
    racer.keeps_snapshot =
        racer.keeps_snapshot || (statement.form->is_control() && raises_isolation(*statement.sql));
    if (is_block || statement.form->kind != SqlForm::Kind::commit) {
      racer.steps.push_back(step_at(number));
    }
  }
  if (is_block && racer.steps.back().form->kind != SqlForm::Kind::commit) {
    racer.steps.push_back(step_for("", "COMMIT"));
  }
}

Racer Understudy::racer_with(const Binding& binding, bool is_guest) const {
  Racer racer{.settings_sql = settings_sql_,
              .keeps_snapshot = raises_isolation(settings_sql_),
              .is_guest = is_guest};
  std::size_t number = 0;
  for (; number < request_.units.front()->inherited; ++number) {
    racer.steps.push_back(step_at(number));
  }
  for (const Unit* unit : request_.units) {
    add_unit(*unit, number, racer);
    number += unit->steps.size() - unit->inherited;
  }
  racer.new_player = [this, binding, is_guest](std::size_t lane) -> std::unique_ptr<Player> {
    Binding own = binding;
    own.values.insert(stage_.history().replacements().values.begin(),
                      stage_.history().replacements().values.end());
    if (lane == 1) {
      vary_new_keys(profile_, own);
    }
    return std::make_unique<RecordedPlayer>(stage_, profile_, std::move(own), workload_, is_guest);
  };
  return racer;
}

Racer Understudy::as_host(const std::set<std::string>& tables_in_play) const {
  Racer racer = racer_with({}, false);
  const std::size_t last_write = racer.steps.at(racer.last_write().value()).recorded;
  const auto cannot_matter = [&](const RaceStep& step) {
    if (step.recorded == RaceStep::not_recorded || step.form->kind != SqlForm::Kind::read ||
        step.is_opaque || whole_.steps[step.recorded]->may_have_written) {
      return false;
    }
    const auto is_in_play = [&](const NamedTable& table) {
      return tables_in_play.contains(table.name);
    };
    // One such as currval() may give a key.
    return step.recorded > last_write ||
           (!step.form->tables.empty() && std::ranges::none_of(step.form->tables, is_in_play));
  };
  const std::size_t reads = racer.count_reads();
  std::erase_if(racer.steps, cannot_matter);
  racer.reads_left_out = reads - racer.count_reads();
  return racer;
}

Racer Understudy::as_guest(const Binding& binding) const {
  return racer_with(binding, true);
}

std::map<std::string, std::string> Understudy::first_keys() const {
  std::map<std::string, std::string> keys;
  for (const ProfiledStep& step : profile_.steps) {
    for (const Constant& constant : step.constants) {
      if (constant.use == Slot::Use::picks && constant.column->is_key &&
          constant.parts.size() == 1) {
        keys.try_emplace(constant.column->domain, constant.parts.front().value);
      }
    }
  }
  return keys;
}

Binding Understudy::binding_onto(const Understudy& host) const {
  const std::map<std::string, std::string> theirs = host.first_keys();
  Binding binding;
  for (const auto& [domain, key] : first_keys()) {
    if (const auto other = theirs.find(domain); other != theirs.end() && other->second != key) {
      binding.values[{domain, key}] = other->second;
    }
  }
  return binding;
}

}  // namespace unknot::tool
