#include "check/fixes.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "check/execution.hpp"
#include "check/searcher.hpp"
#include "diagnosis/diagnosis.hpp"

namespace unknot::tool {
namespace {

using Outcome = Advice::Trial;
using Digests = std::map<std::string, std::string>;  // by table

// Without the columns that the server fills from a sequence, a clock or chance.
constexpr std::string_view digest_sql = R"(
  SELECT coalesce(md5(string_agg(kept, '' ORDER BY kept)), '') FROM ONLY {} AS unknot_row,
    LATERAL (SELECT (to_jsonb(unknot_row) - ARRAY(
      SELECT attname::text FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
      WHERE attrelid = $1::oid AND (attidentity <> '' OR adbin::text NOT LIKE '{{CONST%')))::text) AS one (kept))";

class FixTrials {
 public:
  FixTrials(Workspace& workspace, const CheckInput& input, const Finding& finding,
            const CheckOptions& options)
      : workspace_(workspace),
        input_(input),
        options_{.seeks_shortest = false, .expects_rows = false},
        deadline_(pg::Clock::now() + std::min(options.fix_time_limit, options.time_limit)) {
    std::vector<std::size_t> taken(finding.cast.sessions.size());
    for (const std::size_t session : finding.run.schedule) {
      const bool is_gate = session == finding.cast.sources.size();
      steps_.push_back({is_gate ? 0 : finding.cast.sources[session], taken[session]++});
      if (!is_gate) {
        involved_.insert(steps_.back().session);
      }
    }
  }

  /// The remedy with the best of its attempts, or with none.
  Advice try_out(const Remedy& remedy) {
    Advice best{.text = remedy.text, .example = remedy.example};
    for (const std::vector<Edit>& edits : remedy.attempts) {
      Advice advice = best;
      advice.edits = without_repeats(edits);
      judge(advice);
      if (advice.trial > best.trial) {
        best = std::move(advice);
      }
      if (best.trial == Outcome::fixes) {
        break;
      }
    }
    return best;
  }

 private:
  void judge(Advice& advice) {
    advice.trial = Outcome::not_tried;
    try {
      const Sessions edited = edited_by(advice.edits);
      if (pg::has_passed(deadline_) || !does_the_same(edited, advice.edits)) {
        return;
      }
      Sessions own;
      for (const std::size_t session : involved_) {
        own.push_back(edited[session]);
      }
      if (!holds_up(own, advice) || own.size() == edited.size()) {
        return;
      }
      Advice with_all = advice;
      if (holds_up(edited, with_all)) {
        advice = std::move(with_all);
      } else {
        advice.trial = Outcome::fixes_its_own;
      }
    } catch (const UsageError&) {
      return;  // the edited SQL fails
    } catch (const OutOfTime&) {
      workspace_.abandon_all();
    }
  }

  /// False if they deadlock. Notes how the search went, and returns whether it was complete.
  bool holds_up(const Sessions& sessions, Advice& advice) {
    const SearchOutcome outcome =
        search_for_deadlock(workspace_, sessions, input_.with_copies, options_, deadline_);
    if (outcome.finding || outcome.orders_run == 0) {
      return false;
    }
    advice.trial = outcome.gaps.empty() ? Outcome::fixes : Outcome::inconclusive;
    advice.orders_run = outcome.orders_run;
    for (const OrderError& error : outcome.other_errors) {
      advice.errors_left.insert(error.sqlstate);
    }
    return outcome.gaps.empty();
  }

  /// A session and its copy are one file.
  [[nodiscard]] std::vector<Edit> without_repeats(std::vector<Edit> edits) const {
    std::set<std::pair<StepRef, Edit::Kind>> seen;
    std::erase_if(edits, [&](const Edit& edit) {
      return !seen.emplace(steps_.at(edit.step), edit.kind).second;
    });
    return edits;
  }

  [[nodiscard]] Sessions edited_by(const std::vector<Edit>& edits) const {
    const Spec& spec = input_.spec;
    std::map<StepRef, std::vector<SpecStep>> places;  // what stands where each step stood
    for (std::size_t session = 0; session < spec.sessions.size(); ++session) {
      for (std::size_t step = 0; step < spec.sessions[session].steps.size(); ++step) {
        places[{session, step}] = {spec.at({session, step})};
      }
    }
    for (const Edit& edit : edits) {
      const SpecStep& step = spec.at(steps_.at(edit.step));
      std::vector<SpecStep>& place = places.at(steps_.at(edit.step));
      if (edit.kind == Edit::Kind::replace) {
        place.back().block.sql = edit.sql;
      } else if (edit.kind == Edit::Kind::move_before) {
        place.clear();
        std::vector<SpecStep>& earlier = places.at(steps_.at(edit.before));
        earlier.insert(earlier.begin(), step);
      } else {
        place.insert(place.begin(), {step.name + "_fix", {edit.sql}});
      }
      if (edit.adds_transaction) {
        place.insert(place.begin(), {step.name + "_begin", {"BEGIN"}});
        place.push_back({step.name + "_commit", {"COMMIT"}});
      }
    }
    Sessions sessions = spec.sessions;
    for (SpecSession& session : sessions) {
      session.steps.clear();
    }
    for (const auto& [where, steps] : places) {
      std::ranges::copy(steps, std::back_inserter(sessions[where.session].steps));
    }
    return sessions;
  }

  /// Whether each session that had a step changed or moved still leaves the same rows, by itself.
  bool does_the_same(const Sessions& edited, const std::vector<Edit>& edits) {
    return std::ranges::all_of(edits, [&](const Edit& edit) {
      if (edit.kind == Edit::Kind::insert_before) {
        return true;
      }
      const std::size_t session = steps_.at(edit.step).session;
      const Digests before = rows_left_by(input_.spec.sessions[session]);
      const Digests after = rows_left_by(edited[session]);
      if (before == after) {
        return true;
      }
      // A table that the session itself fills differently each time tells nothing.
      const Digests again = rows_left_by(input_.spec.sessions[session]);
      return std::ranges::all_of(before, [&](const auto& table) {
        return std::ranges::count(after, table) > 0 || std::ranges::count(again, table) == 0;
      });
    });
  }

  Digests rows_left_by(const SpecSession& session) {
    const Run run = run_alone(workspace_, session, deadline_);
    Digests digests;
    for (const Footprint& step : run.footprints.front()) {
      for (const std::string& name : step.written) {
        digests.try_emplace(name);
      }
    }
    Connection& control = workspace_.stepper().control();
    for (auto& [name, digest] : digests) {
      const Relation& table = *workspace_.catalog().by_name(name);
      if (control.exec("SELECT to_regclass($1) IS NOT NULL", table.sql).value<bool>()) {
        digest = control.exec(fmt::format(digest_sql, table.sql), table.oid).value<std::string>();
      }
    }
    return digests;
  }

  Workspace& workspace_;
  const CheckInput& input_;
  CheckOptions options_;
  pg::Deadline deadline_;
  std::vector<StepRef> steps_;  // the user's step for each of the timeline's
  std::set<std::size_t> involved_;
};

}  // namespace

std::vector<Advice> try_fixes(Workspace& workspace, const CheckInput& input, const Finding& finding,
                              const DeadlockCase& found, const CheckOptions& options) {
  FixTrials trials{workspace, input, finding, options};
  std::vector<Advice> advice;
  std::vector<Advice> failed;
  Outcome best = Outcome::not_tried;
  for (const Remedy& remedy : diagnose(found).remedies) {
    if (remedy.is_reserve && best >= Outcome::fixes_its_own) {
      continue;
    }
    Advice tried = trials.try_out(remedy);
    if (remedy.is_reserve && tried.trial <= best) {
      continue;
    }
    best = std::max(best, tried.trial);
    const bool has_failed = tried.trial == Outcome::not_tried && !remedy.attempts.empty();
    (has_failed ? failed : advice).push_back(std::move(tried));
  }
  // What did not work as an edit may still be the right idea, if nothing else did.
  if (best == Outcome::not_tried) {
    advice.insert(advice.begin(), failed.begin(), failed.end());
  }
  return advice;
}

}  // namespace unknot::tool
