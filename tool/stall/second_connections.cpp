#include "stall/second_connections.hpp"

#include <algorithm>
#include <span>

#include "analysis/test_code.hpp"

namespace unknot::tool {
namespace {

// More statements than this in one gap are other clients' work.
constexpr std::ptrdiff_t most_statements_in_a_gap = 200;

struct Sent {
  const Statement* statement;
  const Unit* unit;
};

bool is_same_function(const CodeLine& one, const CodeLine& other) {
  return one.file == other.file && one.function == other.function;
}

std::size_t indentation_of(const CodeLine& code) {
  const std::size_t index = code.line - code.excerpt_start;
  return index < code.excerpt.size() ? code.excerpt[index].size() - code.text().size() : 0;
}

/// Whether the frame lies between the transaction's beginning and its end, in a function that its
/// statements are sent from. One that only calls the whole transaction does so from one line.
bool is_in_body(const CodeLine& frame, const Unit& unit, const Workload& workload) {
  const auto frame_of = [&](const Statement& statement) -> const CodeLine* {
    const CallSite site = workload.relays.site_of(statement);
    const auto own = std::span{site.stack}.subspan(site.helper_frames);
    const auto found = std::ranges::find_if(
        own, [&](const SharedLine& line) { return is_same_function(*line, frame); });
    return found != own.end() ? found->get() : nullptr;
  };
  const CodeLine* begin =
      unit.moment.statement == 0 ? frame_of(*unit.begin) : frame_of(*unit.steps.at(unit.inherited));
  const CodeLine* end = frame_of(*unit.steps.back());
  std::set<std::size_t> lines;
  bool sends_them = false;
  for (const Statement* step : unit.steps) {
    if (const CodeLine* line = step->form->is_control() ? nullptr : frame_of(*step)) {
      lines.insert(line->line);
      sends_them = sends_them || line == workload.relays.site_of(*step).line();
    }
  }
  if (lines.empty() || lines.contains(frame.line)) {
    return false;
  }
  const std::size_t first =
      begin != nullptr ? std::min(begin->line, *lines.begin()) : *lines.begin();
  if (end != nullptr && end->line > *lines.rbegin()) {
    return first < frame.line && frame.line < end->line;
  }
  // Its end has no line of its own, as in a `with` block or a callback.
  const auto is_inside_a_block = [&](const Statement* step) {
    const CodeLine* line = step->form->is_control() ? nullptr : frame_of(*step);
    return line != nullptr && indentation_of(frame) >= indentation_of(*line);
  };
  const bool is_a_callback = sends_them && (begin == nullptr || frame.function.empty());
  return (sends_them || lines.size() > 1) && (frame.line > first || is_a_callback) &&
         (frame.line < *lines.rbegin() || std::ranges::any_of(unit.steps, is_inside_a_block));
}

class NestingFinder {
 public:
  explicit NestingFinder(const Workload& workload) : workload_(workload) {
    for (const Unit& unit : workload.units) {
      for (const Statement* step : std::span{unit.steps}.subspan(unit.inherited)) {
        if (!step->form->is_control()) {
          sent_[unit.moment.database].push_back({step, &unit});
          ++statements_by_session_[unit.transaction->session];
          ++runs_by_site_[{step->site.get(), step->form.get()}];
        }
        shows_application_ =
            shows_application_ || (step->site && has_line_of_application(*step->site));
      }
    }
    for (auto& [database, all] : sent_) {
      std::ranges::sort(all, {}, [](const Sent& one) { return one.statement->started; });
    }
  }

  std::vector<SecondConnection> find() {
    std::vector<SecondConnection> found;
    for (const Template& code : workload_.templates) {
      std::map<std::pair<const SqlForm*, std::string>, SecondConnection> seen;
      std::size_t runs = 0;
      for (const Unit* unit : code.units) {
        runs += can_stall(*unit) ? 1U : 0U;
        for (const auto& [key, one] : can_stall(*unit) ? nested_in(*unit) : decltype(seen){}) {
          ++seen.try_emplace(key, one).first->second.times;
        }
      }
      // Only a habit tells it from chance, and what mostly runs by itself is no part of it.
      for (const auto& [key, one] : seen) {
        const std::size_t sendings =
            runs_by_site_[{one.nested->site.get(), one.nested->form.get()}];
        if (one.times == runs || (one.nested->site && 2 * one.times >= std::max(runs, sendings))) {
          found.push_back(one);
        }
      }
    }
    return found;
  }

 private:
  /// The first in each gap, by its form and its line.
  std::map<std::pair<const SqlForm*, std::string>, SecondConnection> nested_in(const Unit& unit) {
    std::map<std::pair<const SqlForm*, std::string>, SecondConnection> nested;
    const std::vector<Sent>& all = sent_[unit.moment.database];
    const auto start_of = [](const Sent& one) { return one.statement->started; };
    const Statement* before = unit.moment.statement == 0 ? unit.begin : nullptr;
    for (const Statement* next : std::span{unit.steps}.subspan(unit.inherited)) {
      if (before != nullptr && next->started > before->ended) {
        const std::span gap{std::ranges::upper_bound(all, before->started, {}, start_of),
                            std::ranges::lower_bound(all, next->started, {}, start_of)};
        const auto is_nested = [&](const Sent& one) {
          return one.statement->ended <= next->started && comes_from(unit, one, gap);
        };
        const auto first = std::ssize(gap) <= most_statements_in_a_gap
                               ? std::ranges::find_if(gap, is_nested)
                               : gap.end();
        if (first != gap.end()) {
          const Statement& one = *first->statement;
          nested[{one.form.get(), one.site ? one.site->place() : ""}] = {before, &one};
        }
      }
      before = next;
    }
    return nested;
  }

  [[nodiscard]] bool comes_from(const Unit& unit, const Sent& one,
                                std::span<const Sent> gap) const {
    const std::size_t session = one.unit->transaction->session;
    if (session == unit.transaction->session || one.unit->template_number == unit.template_number) {
      return false;
    }
    const CallSite site = workload_.relays.site_of(*one.statement);
    if (site.stack.empty()) {
      // A connection that is opened for this gap alone, while nothing else goes on.
      const auto is_its = [&](const Sent& other) {
        return other.unit->transaction->session == session || other.unit == &unit;
      };
      const auto own = std::ranges::count(
          gap, session, [](const Sent& other) { return other.unit->transaction->session; });
      return !shows_application_ && std::ranges::all_of(gap, is_its) &&
             std::cmp_equal(own, statements_by_session_.at(session));
    }
    return std::ranges::any_of(std::span{site.stack}.subspan(site.helper_frames),
                               [&](const SharedLine& frame) {
                                 return !(shows_application_ && is_in_tests(*frame)) &&
                                        is_in_body(*frame, unit, workload_);
                               });
  }

  const Workload& workload_;
  std::map<std::size_t, std::vector<Sent>> sent_;  // by database, in the order of time
  std::map<std::size_t, std::size_t> statements_by_session_;
  std::map<std::pair<const CallSite*, const SqlForm*>, std::size_t> runs_by_site_;
  bool shows_application_ = false;
};

}  // namespace

std::vector<SecondConnection> find_second_connections(const Workload& workload) {
  return NestingFinder{workload}.find();
}

bool can_stall(const Unit& unit) {
  const RecordedTransaction& transaction = *unit.transaction;
  if (unit.role == Role::set_up || unit.begin == nullptr) {
    return false;
  }
  if (unit.moment.statement > 0) {
    return !unit.is_whole_test && unit.steps.size() - unit.inherited > 2;
  }
  const bool has_failed = !unit.steps.back()->answer.sqlstate.empty();
  return transaction.abandoned_at > 0 ||
         (!unit.is_whole_test && (transaction.commits || has_failed));
}

}  // namespace unknot::tool
