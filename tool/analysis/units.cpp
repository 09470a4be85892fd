#include "analysis/units.hpp"

#include <algorithm>
#include <map>

#include "analysis/hash.hpp"
#include "analysis/roles.hpp"
#include "analysis/savepoints.hpp"
#include "analysis/wrappers.hpp"
#include "model/ids.hpp"

namespace unknot::tool {
namespace {

/// For a unit that would have committed, had it not been inside a test or by itself.
const Statement* implied_commit() {
  static const Statement commit{.sql = std::make_shared<std::string>("COMMIT"),
                                .form = FormCache{}.form_of("COMMIT"),
                                .answer = {.tag = "COMMIT"}};
  return &commit;
}

std::shared_ptr<const Statements> with_setting(const Statements& settings,
                                               const Statement& setting) {
  const SqlForm& form = *setting.form;
  auto changed = std::make_shared<Statements>(settings);
  std::erase_if(*changed, [&](const Statement* earlier) {
    const bool resets_all = form.name.empty() && form.functions.empty();
    const bool is_same_call = *earlier->sql == *setting.sql && setting.parameters.size() < 2;
    return resets_all || (form.name.empty() ? is_same_call : earlier->form->name == form.name);
  });
  if (!form.name.empty() || !form.functions.empty()) {
    changed->push_back(&setting);
  }
  return changed;
}

/// Plain reads come and go with an ORM's caches, so they count only where there is nothing else.
std::vector<const SqlForm*> telling_forms(const Unit& unit) {
  std::vector<const SqlForm*> forms;
  for (const bool counts_reads : {false, true}) {
    for (const Statement* step : unit.steps) {
      if (!step->form->is_control() && (counts_reads || step->may_have_written)) {
        forms.push_back(step->form.get());
      }
    }
    if (!forms.empty()) {
      break;
    }
  }
  std::ranges::sort(forms, {}, &SqlForm::hash);
  forms.erase(std::ranges::unique(forms, {}, &SqlForm::hash).begin(), forms.end());
  return forms;
}

std::size_t course_of(const Unit& unit) {
  std::size_t course = 0;
  std::set<std::size_t> seen;
  for (const Statement* step : unit.steps) {
    if (step->may_have_written && seen.insert(step->form->hash).second) {
      course = hash_of(course, step->form->hash);
    }
  }
  return course;
}

class WorkloadBuilder {
 public:
  WorkloadBuilder(const Recording& recording, const UnitOptions& options)
      : recording_(recording),
        options_(options),
        wrappers_(recording, options.savepoint_depth),
        sessions_(recording.sessions.size()) {}

  Workload build() {
    workload_.recording = &recording_;
    workload_.ignore = options_.ignore;
    workload_.old_relations = old_relations_in(recording_);
    for (std::size_t number = 0; number < recording_.transactions.size(); ++number) {
      add_transaction(number);
    }
    mark_installation(workload_);
    mark_seed_data(workload_);
    return std::move(workload_);
  }

 private:
  struct Session {
    std::shared_ptr<const Statements> settings = std::make_shared<Statements>();
    std::vector<std::pair<std::string, const Statement*>>
        locks;  // advisory keys, and who took them
  };

  void add_transaction(std::size_t number) {
    const RecordedTransaction& transaction = recording_.transactions[number];
    Session& session = sessions_[transaction.session];
    const auto settings_before = session.settings;
    workload_.settings.push_back(settings_before);
    std::size_t passed = 0;
    const auto pass_until = [&](std::size_t end, bool is_wrapped) {
      for (; passed < end; ++passed) {
        follow(transaction.statements[passed], is_wrapped, session);
      }
    };
    for (const Stretch& stretch : wrappers_.stretches_of(transaction)) {
      pass_until(stretch.first, true);
      add_unit(number, stretch, session);
    }
    const bool was_wrapper = passed > 0;
    pass_until(transaction.statements.size(), false);
    if (!transaction.commits || was_wrapper) {
      session.settings = settings_before;
    }
  }

  /// Inside a wrapper, what is set for the transaction stays for the units that follow.
  static void follow(const Statement& statement, bool is_wrapped, Session& session) {
    const SqlForm& form = *statement.form;
    const bool is_carried =
        is_wrapped && form.kind == SqlForm::Kind::local_setting &&
        (!form.functions.empty() || (!form.name.empty() && form.name != "TRANSACTION"));
    if ((form.kind == SqlForm::Kind::setting || is_carried) && statement.answer.sqlstate.empty()) {
      session.settings = with_setting(*session.settings, statement);
    }
    for (const SeenLock& lock : statement.locks) {
      const bool lasts = is_wrapped ? form.calls("advisory_lock") : !form.calls("advisory_xact");
      if (lock.kind == LockTarget::Kind::advisory && lasts) {
        session.locks.emplace_back(lock.advisory_key, &statement);
      }
    }
    std::erase_if(session.locks, [&](const auto& held) {
      return std::ranges::count(statement.freed, held.first) > 0;
    });
  }

  void add_unit(std::size_t number, const Stretch& stretch, const Session& session) {
    const RecordedTransaction& transaction = recording_.transactions[number];
    const Statement& first = transaction.statements.front();
    Unit unit{.moment = {recording_.database_of(transaction), number, stretch.first},
              .transaction = &transaction,
              .settings = session.settings,
              .begin = first.form->kind == SqlForm::Kind::begin ? &first : nullptr,
              .is_whole_test = stretch.is_whole_test};
    for (const auto& [key, taker] : session.locks) {
      if (std::ranges::count(unit.steps, taker) == 0) {
        unit.steps.push_back(taker);
      }
    }
    unit.inherited = unit.steps.size();
    bool does_work = false;
    for (std::size_t at = stretch.first; at < stretch.end; ++at) {
      const Statement& statement = transaction.statements[at];
      const SqlForm::Kind kind = statement.form->kind;
      does_work = does_work || !statement.form->is_control();
      if (kind != SqlForm::Kind::begin && kind != SqlForm::Kind::rollback) {
        unit.steps.push_back(&statement);
      }
    }
    if (!does_work) {
      return;
    }
    const Statement& last = *unit.steps.back();
    const bool commits = stretch.first > 0 ? last.answer.sqlstate.empty() : transaction.commits;
    if (commits && last.form->kind != SqlForm::Kind::commit) {
      unit.steps.push_back(implied_commit());
    }
    keep(std::move(unit));
  }

  void keep(Unit unit) {
    if (!unit.transaction->is_under_trial &&
        std::ranges::any_of(options_.ignore, [&](const IgnoreRule& rule) {
          return rule.matches(unit.transaction->application, unit.steps);
        })) {
      ++workload_.ignored;
      return;
    }
    unit.role = role_of(unit, workload_);
    unit.course = course_of(unit);
    const std::vector<const SqlForm*> forms = telling_forms(unit);
    std::vector<std::size_t> key{static_cast<std::size_t>(unit.role)};
    std::ranges::transform(forms, std::back_inserter(key), &SqlForm::hash);
    const auto [entry, is_new] = template_numbers_.try_emplace(key, workload_.templates.size());
    if (is_new) {
      std::vector<std::string> signatures;
      std::ranges::transform(forms, std::back_inserter(signatures), &SqlForm::signature);
      workload_.templates.push_back({stable_id(signatures)});
    }
    unit.template_number = entry->second;
    workload_.templates[entry->second].units.push_back(
        &workload_.units.emplace_back(std::move(unit)));
  }

  const Recording& recording_;
  const UnitOptions& options_;
  Wrappers wrappers_;
  std::vector<Session> sessions_;
  std::map<std::vector<std::size_t>, std::size_t> template_numbers_;
  Workload workload_;
};

}  // namespace

Workload workload_of(const Recording& recording, const UnitOptions& options) {
  Workload workload = WorkloadBuilder{recording, options}.build();
  workload.relays = Relays{recording};
  return workload;
}

}  // namespace unknot::tool
