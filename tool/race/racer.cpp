#include "race/racer.hpp"

#include <algorithm>
#include <span>

#include "system/text_file.hpp"

namespace unknot::tool {

std::optional<std::size_t> Racer::block_of(std::size_t step) const {
  for (std::size_t at = step + 1; at-- > 0;) {
    const SqlForm::Kind kind = steps.at(at).form->kind;
    if (kind == SqlForm::Kind::begin) {
      return at;
    }
    if (at != step && (kind == SqlForm::Kind::commit || kind == SqlForm::Kind::rollback)) {
      break;
    }
  }
  return std::nullopt;
}

bool Racer::are_in_one_block(std::size_t first, std::size_t last) const {
  return block_of(first) && block_of(first) == block_of(last);
}

bool Racer::clears_for_new_rows(std::size_t step) const {
  const SqlForm& form = *steps.at(step).form;
  return form.kind == SqlForm::Kind::erase && !form.filters.contains("id") &&
         std::ranges::any_of(std::span{steps}.subspan(step), [&](const RaceStep& later) {
           return later.form->kind == SqlForm::Kind::insert && later.form->target == form.target;
         });
}

std::size_t Racer::count_reads() const {
  std::size_t reads = reads_left_out;
  for (std::size_t step = last_write().value_or(0); step-- > 0;) {
    reads += !steps[step].writes && !steps[step].form->tables.empty() ? 1U : 0U;
  }
  return reads;
}

std::optional<std::size_t> Racer::last_write() const {
  for (std::size_t at = steps.size(); at-- > 0;) {
    if (steps[at].writes) {
      return at;
    }
  }
  return std::nullopt;
}

RaceStep step_for(std::string name, std::string sql) {
  RaceStep step{.name = std::move(name), .form = FormCache{}.form_of(sql), .sql = std::move(sql)};
  step.writes = step.form->kind > SqlForm::Kind::locking_read && !step.form->is_table_lock;
  step.is_opaque = step.form->calls("advisory") || step.form->kind == SqlForm::Kind::other;
  return step;
}

bool raises_isolation(const std::string& sql) {
  const std::string lower = lower_case(sql);
  return lower.find("repeatable read") != std::string::npos ||
         lower.find("serializable") != std::string::npos;
}

bool reads_as_it_writes(const RaceStep& step, const Catalog& catalog) {
  const SqlForm& form = *step.form;
  return step.writes && (form.has_subquery || step.is_opaque ||
                         (form.target && runs_code(catalog, form.target->name)));
}

bool runs_code(const Catalog& catalog, const std::string& table) {
  return std::ranges::any_of(catalog.in_any_schema(table), &Relation::runs_code);
}

void expose_commits(Racer& racer, const Catalog& catalog) {
  std::vector<RaceStep> steps;
  for (std::size_t at = 0; at < racer.steps.size(); ++at) {
    const RaceStep& step = racer.steps[at];
    // A procedure or a DO block may commit, which it cannot do inside a block.
    const bool is_exposed = reads_as_it_writes(step, catalog) &&
                            step.form->kind != SqlForm::Kind::other && !racer.block_of(at);
    if (is_exposed) {
      steps.push_back(step_for(step.name + "_begins", "BEGIN"));
    }
    steps.push_back(step);
    if (is_exposed) {
      steps.push_back(step_for(step.name + "_ends", "COMMIT"));
    }
  }
  racer.steps = std::move(steps);
}

}  // namespace unknot::tool
