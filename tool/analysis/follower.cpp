#include "analysis/follower.hpp"

#include <algorithm>

#include "model/type_oids.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_runs_consulted = 200;

bool was_caused_by_another(const std::string& sqlstate) {
  return sqlstate.starts_with("40") || sqlstate == "55P03" || sqlstate == "57014";
}

/// A scratch copy has other OIDs and more schemas, and no application takes its locks by those.
bool reads_the_catalog(const SqlForm& form) {
  return std::ranges::any_of(form.tables, [](const NamedTable& table) {
    return table.name.starts_with("pg_") || table.schema == "information_schema";
  });
}

}  // namespace

Follower::Follower(const Profile& profile, Binding binding, const Workload& workload,
                   const StateColumns& states)
    : profile_(profile), binding_(std::move(binding)), workload_(workload), states_(states) {
  for (std::size_t step = 0; step < profile.steps.size(); ++step) {
    for (const Constant& constant : profile.steps[step].constants) {
      if (constant.use == Slot::Use::bounds) {
        last_ranges_[constant.column->domain] = step;
      }
      for (const Cell& part : constant.parts) {
        Uses& uses = uses_[part];
        uses.last = step;
        uses.last_to_lock =
            profile.steps[step].statement->may_have_written ? step : uses.last_to_lock;
        if (constant.use == Slot::Use::picks) {
          uses.picks.push_back(step);
        }
      }
    }
  }
}

/// A number from nextval() belongs to the domain of the first key that it is stored as.
void Follower::bind_drawn_keys(std::size_t step) {
  std::vector<Cell> spent;
  for (const Constant& constant : profile_.steps.at(step).constants) {
    const Column* column = constant.column;
    if (constant.use != Slot::Use::stores || !constant.value || !column->is_key || column->parent) {
      continue;
    }
    if (const std::string* drawn = binding_.find({drawn_domain, *constant.value})) {
      binding_.values.try_emplace({column->domain, *constant.value}, *drawn);
      spent.push_back({drawn_domain, *constant.value});
    }
  }
  for (const Cell& number : spent) {
    binding_.values.erase(number);
  }
}

std::vector<Value> Follower::values_for(std::size_t step) {
  bind_drawn_keys(step);
  std::vector<Value> values;
  for (const Constant& constant : profile_.steps.at(step).constants) {
    values.push_back(bound_value(constant, step, binding_));
    // A key that it has named is its own, whatever it reads later.
    const bool is_key = constant.column != nullptr && constant.column->is_key;
    if (is_key && constant.use == Slot::Use::picks && values.back() == constant.value) {
      for (const Cell& part : constant.parts) {
        binding_.values.try_emplace(part, part.value);
      }
    }
  }
  return values;
}

std::optional<Difference> Follower::compare(std::size_t step, const ReplayedAnswer& replayed) {
  const Answer& recorded = profile_.steps.at(step).answer;
  const Answer& answer = replayed.answer;
  if (answer.sqlstate != recorded.sqlstate &&
      !(answer.sqlstate.empty() && was_caused_by_another(recorded.sqlstate))) {
    return Difference{Difference::Kind::error, step, "", recorded.sqlstate, replayed.error};
  }
  if (reads_the_catalog(profile_.form_at(step)) || recorded.tag.empty()) {
    return std::nullopt;
  }
  std::optional<Difference> first = compare_counts(step, answer);
  if (!recorded.columns || !answer.columns || recorded.columns->size() != answer.columns->size()) {
    return first;
  }
  const std::vector<AnswerRow> old_rows = rows_of(recorded);
  std::vector<AnswerRow> new_rows = rows_of(answer);
  align(step, replayed.origins, old_rows, new_rows);
  for (std::size_t row = 0; row < std::min(old_rows.size(), new_rows.size()); ++row) {
    for (std::size_t column = 0; column < recorded.columns->size(); ++column) {
      const Pair pair{step, (*recorded.columns)[column], replayed.origins.at(column),
                      old_rows[row][column], new_rows[row][column]};
      const auto kind = judge(pair);
      if (kind && !first) {
        const bool is_key = pair.origin != nullptr && pair.origin->is_key && pair.recorded;
        const Value expected = is_key && *kind == Difference::Kind::value
                                   ? binding_.of({pair.origin->domain, *pair.recorded})
                                   : pair.recorded;
        first = {*kind, step, pair.heading.name, expected, pair.replayed};
      }
    }
  }
  return first;
}

std::optional<Difference> Follower::compare_counts(std::size_t step, const Answer& replayed) const {
  const auto before = row_count_of(profile_.steps[step].answer);
  const auto now = row_count_of(replayed);
  const SqlForm& form = profile_.form_at(step);
  // The other party's commit came first in the recording, and left this write less to do.
  const bool was_forestalled =
      before < now &&
      (form.upserts || form.kind == SqlForm::Kind::insert || form.kind == SqlForm::Kind::erase) &&
      profile_.moment != profile_.unit->moment;
  if (before == now || was_forestalled ||
      std::ranges::any_of(other_answers(step),
                          [&](const Answer* other) { return row_count_of(*other) == now; })) {
    return std::nullopt;
  }
  return Difference{Difference::Kind::row_count, step, "", std::to_string(before.value_or(0)),
                    std::to_string(now.value_or(0))};
}

/// Without ORDER BY the same rows may come in any order.
void Follower::align(std::size_t step, const std::vector<const Column*>& origins,
                     const std::vector<AnswerRow>& recorded,
                     std::vector<AnswerRow>& replayed) const {
  const SqlForm& form = profile_.form_at(step);
  if (form.is_ordered || form.kind == SqlForm::Kind::insert) {
    return;
  }
  const bool has_keys =
      std::ranges::any_of(origins, [](const Column* one) { return one != nullptr && one->is_key; });
  const auto are_same = [&](const AnswerRow& before, const AnswerRow& now) {
    for (std::size_t column = 0; column < before.size(); ++column) {
      const Column* origin = origins[column];
      const bool is_key = origin != nullptr && origin->is_key && before[column];
      if (is_key ? binding_.of({origin->domain, *before[column]}) != now[column]
                 : !has_keys && before[column] != now[column]) {
        return false;
      }
    }
    return true;
  };
  std::vector<bool> is_placed(replayed.size());
  for (std::size_t row = 0; row < std::min(recorded.size(), replayed.size()); ++row) {
    for (std::size_t turn = 0; turn < replayed.size() && !is_placed[row]; ++turn) {
      const std::size_t other = (row + turn) % replayed.size();
      if (!is_placed[other] && are_same(recorded[row], replayed[other])) {
        std::swap(replayed[row], replayed[other]);
        is_placed[row] = true;
      }
    }
  }
}

std::optional<Difference::Kind> Follower::judge(const Pair& pair) {
  // Of the application's own types, an enumeration is the same in both formats.
  const bool is_unreadable = pair.heading.is_binary && pair.heading.type < oids::first_of_users &&
                             !has_text_form(pair.heading.type);
  if (is_unreadable && pair.recorded && pair.replayed) {
    return std::nullopt;
  }
  if (pair.recorded != pair.replayed && steers(pair)) {
    return Difference::Kind::value;
  }
  return pair.recorded && pair.replayed ? follow(pair) : std::nullopt;
}

std::optional<Difference::Kind> Follower::follow(const Pair& pair) {
  const SqlForm& form = profile_.form_at(pair.step);
  const std::string& now = *pair.replayed;
  const bool is_made = form.kind == SqlForm::Kind::insert || form.tables.empty();
  if (*pair.recorded != now && is_made && is_distinctive(*pair.recorded)) {
    binding_.values[{any_domain, *pair.recorded}] = now;
  }
  if (pair.origin == nullptr) {
    if (*pair.recorded != now && form.tables.empty() && !form.functions.empty() &&
        is_integer(now)) {
      binding_.values[{drawn_domain, *pair.recorded}] = now;
    }
    return std::nullopt;
  }
  const Cell cell{pair.origin->domain, *pair.recorded};
  if (!pair.origin->is_key) {
    const auto uses = cell.value != now ? uses_.find(cell) : uses_.end();
    if (uses != uses_.end() && !states_.holds_state(*pair.origin)) {
      for (const std::size_t later : uses->second.picks) {
        binding_.conditions.try_emplace({later, cell}, now);
      }
    }
    return std::nullopt;
  }
  const auto [entry, is_new] = binding_.values.try_emplace(cell, now);
  if (entry->second != now) {
    return is_sent_later(cell, pair.step, false) ? std::optional{Difference::Kind::value}
                                                 : std::nullopt;
  }
  // The application may sort what it has read, and would then send it in another order.
  const auto is_out_of_order = [&](const auto& other) {
    return other.first.domain == cell.domain &&
           compare_values(other.first.value, cell.value) * compare_values(other.second, now) < 0 &&
           is_sent_later(other.first, pair.step, true);
  };
  const bool reorders = is_new && !is_made && cell.value != now &&
                        is_sent_later(cell, pair.step, true) &&
                        std::ranges::any_of(binding_.values, is_out_of_order);
  return reorders ? std::optional{Difference::Kind::order} : std::nullopt;
}

bool Follower::steers(const Pair& pair) const {
  const Column* origin = pair.origin;
  const bool is_null_test = pair.recorded.has_value() != pair.replayed.has_value();
  const bool is_declared = pair.heading.type == oids::boolean ||
                           (origin != nullptr && StateColumns::is_declared(*origin));
  const bool is_count = origin == nullptr && pair.heading.name.find("count") != std::string::npos;
  // The application works out such a range from what it read, as for a nested set.
  const auto range = origin != nullptr ? last_ranges_.find(origin->domain) : last_ranges_.end();
  const bool sets_a_range = range != last_ranges_.end() && range->second > pair.step &&
                            !origin->is_key && origin->type != Column::Type::time;
  // What asks for one word and little else is likely to branch on it.
  const bool is_text = origin != nullptr ? origin->type == Column::Type::text && !origin->is_key
                                         : pair.heading.type == oids::text;
  const bool is_asked_word =
      is_text && profile_.steps[pair.step].answer.columns->size() <= 2 &&
      StateColumns::looks_like_state(pair.heading.name, pair.recorded.value_or(""));
  if (!is_null_test && !is_declared && !is_count && !is_asked_word &&
      (origin == nullptr || !states_.holds_state(*origin))) {
    return sets_a_range;
  }
  std::set<Value> seen{pair.recorded};
  for (const Answer* other : other_answers(pair.step)) {
    const auto column = other->columns ? std::ranges::find(*other->columns, pair.heading.name,
                                                           &AnswerColumn::name) -
                                             other->columns->begin()
                                       : 0;
    for (const AnswerRow& row : rows_of(*other)) {
      if (column < std::ssize(row)) {
        seen.insert(row[static_cast<std::size_t>(column)]);
      }
    }
  }
  if (is_null_test) {
    return std::ranges::none_of(
        seen, [&](const Value& one) { return one.has_value() == pair.replayed.has_value(); });
  }
  return !seen.contains(pair.replayed) && (is_declared || is_count || seen.size() < 2);
}

bool Follower::is_sent_later(const Cell& cell, std::size_t step, bool only_to_lock) const {
  const auto uses = uses_.find(cell);
  return uses != uses_.end() &&
         (only_to_lock ? uses->second.last_to_lock : uses->second.last) > step;
}

std::vector<const Answer*> Follower::other_answers(std::size_t step) const {
  const Statements& own = profile_.unit->steps;
  const auto is_alike = [&](const Statement* other) {
    return other->form->hash == own[step]->form->hash;
  };
  const auto turn =
      std::count_if(own.begin(), own.begin() + static_cast<std::ptrdiff_t>(step), is_alike);
  std::vector<const Answer*> answers;
  for (const Unit* run : workload_.template_of(*profile_.unit).units) {
    if (run->course != profile_.unit->course) {
      continue;
    }
    auto left = turn;
    const auto same = std::ranges::find_if(
        run->steps, [&](const Statement* other) { return is_alike(other) && left-- == 0; });
    if (run != profile_.unit && same != run->steps.end()) {
      answers.push_back(&(*same)->answer);
    }
    if (answers.size() == most_runs_consulted) {
      break;
    }
  }
  return answers;
}

}  // namespace unknot::tool
