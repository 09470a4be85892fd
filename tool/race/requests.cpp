#include "race/requests.hpp"

#include <algorithm>
#include <span>

#include "analysis/test_code.hpp"
#include "model/ids.hpp"
#include "recording/values.hpp"
#include "sql/tags.hpp"

namespace unknot::tool {
namespace {

// A connection that does no more than this is taken to serve one request.
constexpr std::size_t most_units_of_a_short_connection = 12;
constexpr std::size_t most_units_in_a_request = 500;

/// How much suggests that one unit continues the request of the one before.
enum class Bond { none, connection, function, call };

const Statement& first_query_of(const Unit& unit) {
  return **std::ranges::find_if(std::span{unit.steps}.subspan(unit.inherited),
                                [](const Statement* step) { return !step->form->is_control(); });
}

bool has_write(const Unit* unit) {
  return std::ranges::any_of(unit->steps, [](const Statement* step) { return is_a_write(*step); });
}

bool is_driver(const CodeLine& line) {
  static const std::set<std::string> names{"main", "<module>", "<main>", "Object.<anonymous>"};
  return is_in_tests(line) || names.contains(line.function);
}

bool are_in_one_function(const SharedLine& one, const SharedLine& other) {
  return one->file == other->file && one->function == other->function;
}

/// From the outermost frame inwards, the stacks of one request agree up to a function of the
/// application. Those of two requests part in the test that makes them.
Bond bond_by_stacks(const CallSite& earlier, const CallSite& later) {
  const auto is_same_line = [](const SharedLine& first, const SharedLine& second) {
    return first->line == second->line && first->file == second->file;
  };
  const auto [one, other] =
      std::ranges::mismatch(earlier.stack.rbegin(), earlier.stack.rend(), later.stack.rbegin(),
                            later.stack.rend(), is_same_line);
  if (one == earlier.stack.rend() || other == later.stack.rend()) {
    return Bond::call;
  }
  if (is_driver(**one) || is_driver(**other)) {
    const bool send_it_themselves = *one == earlier.stack.at(earlier.helper_frames) &&
                                    *other == later.stack.at(later.helper_frames);
    if (!send_it_themselves || !are_in_one_function(*one, *other)) {
      return Bond::none;
    }
    // A test's file may hold the code that it tries.
    const bool is_called_by_a_test = one != earlier.stack.rbegin() && is_in_tests(**std::prev(one));
    return is_called_by_a_test || !is_in_tests(**one) ? Bond::function : Bond::connection;
  }
  if (one != earlier.stack.rbegin()) {
    return Bond::call;
  }
  // The outer frames may be lost, to an await or to the limit on their number.
  const auto own = std::span{earlier.stack}.subspan(earlier.helper_frames);
  const auto theirs = std::span{later.stack}.subspan(later.helper_frames);
  const auto shared = std::ranges::find_first_of(own, theirs, are_in_one_function);
  return shared != own.end() && !is_driver(**shared) ? Bond::function : Bond::connection;
}

std::map<std::string, std::string> request_tags(const Statement& statement) {
  std::map<std::string, std::string> tags = comment_tags(*statement.sql);
  std::erase_if(tags, [](const auto& tag) {
    static const std::set<std::string> names{"traceparent", "request_id", "controller",
                                             "action",      "route",      "job"};
    return !names.contains(tag.first);
  });
  // Each statement may have a span of its own in the trace.
  if (const auto trace = tags.find("traceparent"); trace != tags.end()) {
    trace->second = trace->second.substr(0, 35);
  }
  return tags;
}

Bond bond_between(const Unit& earlier, const Unit& later, const Workload& workload) {
  const Statement& one = first_query_of(earlier);
  const Statement& other = first_query_of(later);
  const CallSite own = workload.relays.site_of(one);
  const CallSite theirs = workload.relays.site_of(other);
  const auto tags = request_tags(one);
  const bool are_in_two_tests = (earlier.moment.statement > 0 || later.moment.statement > 0) &&
                                earlier.transaction != later.transaction;
  if (earlier.moment.database != later.moment.database || own.test != theirs.test ||
      are_in_two_tests || tags != request_tags(other)) {
    return Bond::none;
  }
  if (!tags.empty()) {
    return Bond::call;
  }
  const Bond bond =
      own.stack.empty() || theirs.stack.empty() ? Bond::connection : bond_by_stacks(own, theirs);
  const bool is_other_connection = earlier.transaction->session != later.transaction->session;
  return bond == Bond::connection && is_other_connection ? Bond::none : bond;
}

std::set<Value> values_in(const std::vector<const Unit*>& units, const std::string& table) {
  std::set<Value> values;
  for (const Statement* step : Request{units}.statements()) {
    if (step->form->names(table)) {
      for (const Value& value : values_of(*step, literals_in(*step->sql))) {
        values.insert(value);
      }
      for (const AnswerRow& row : rows_of(step->answer)) {
        values.insert(row.begin(), row.end());
      }
    }
  }
  return values;
}

/// Whether the unit writes to a table that those read, with a value that they sent or got.
bool draws_on(const Unit& unit, const std::vector<const Unit*>& reads) {
  return std::ranges::any_of(unit.steps, [&](const Statement* step) {
    if (!is_a_write(*step) || !step->form->target) {
      return false;
    }
    const std::set<Value> known = values_in(reads, step->form->target->name);
    return std::ranges::any_of(values_of(*step, literals_in(*step->sql)),
                               [&](const Value& value) { return value && known.contains(value); });
  });
}

/// Plain reads come and go with an ORM's caches.
std::string id_of(const Request& request) {
  std::set<std::string> parts;
  for (const Statement* step : request.statements()) {
    if (is_a_write(*step) || step->form->kind == SqlForm::Kind::locking_read) {
      parts.insert(step->form->signature);
    }
  }
  return stable_id({parts.begin(), parts.end()});
}

bool is_a_writing_block(const Unit* unit) {
  return unit->steps.size() - unit->inherited > 2 && has_write(unit);
}

/// As a loop does, it runs a statement again that came before the request's last write.
bool starts_again(const Request& open, const Unit& unit) {
  const auto place_of = [](const Statement& one) { return one.site ? one.site->place() : ""; };
  const Statement& next = first_query_of(unit);
  const auto last_write = std::ranges::find_if(open.units.rbegin(), open.units.rend(), has_write);
  const bool only_writes_more = has_write(&unit) && !has_write(open.units.front());
  return !only_writes_more && std::any_of(last_write, open.units.rend(), [&](const Unit* earlier) {
    const Statement& first = first_query_of(*earlier);
    return first.form == next.form && place_of(first) == place_of(next);
  });
}

class RequestFinder {
 public:
  explicit RequestFinder(const Workload& workload) : workload_(workload) {
    for (const Unit& unit : workload.units) {
      ++units_by_session_[unit.transaction->session];
    }
  }

  std::vector<Request> find() {
    for (const Unit& unit : workload_.units) {
      add(unit);
    }
    std::erase_if(requests_, [](const Request& request) {
      return std::ranges::none_of(request.units, has_write);
    });
    for (Request& request : requests_) {
      request.id = id_of(request);
    }
    trust_habits();
    return std::move(requests_);
  }

 private:
  void add(const Unit& unit) {
    const bool only_inserts = std::ranges::all_of(unit.steps, [](const Statement* step) {
      const SqlForm& form = *step->form;
      return form.is_control() || (form.kind == SqlForm::Kind::insert && !form.has_subquery);
    });
    is_seeding_ = unit.role != Role::application ||
                  (is_seeding_ && only_inserts && unit.transaction->session == session_);
    session_ = unit.transaction->session;
    const bool can_be_raced =
        unit.role == Role::application &&
        (unit.is_whole_test || unit.steps.back()->form->kind == SqlForm::Kind::commit) &&
        std::ranges::none_of(unit.steps, [](const Statement* step) {
          return step->form->changes_tables || step->form->is_unsafe;
        });
    if (!can_be_raced || is_seeding_ || unit.is_whole_test) {
      open_.erase(session_);
      latest_.reset();
      if (can_be_raced && !is_seeding_) {
        requests_.push_back({{&unit}, true});
      }
      return;
    }
    // A pool may move a request to another connection, and other requests may come in between.
    const auto own = open_.find(session_);
    if (!latest_ || !try_to_join(requests_[*latest_], unit)) {
      const bool resumes = own != open_.end() && own->second != latest_ &&
                           requests_[own->second].units.back()->transaction->session == session_ &&
                           try_to_join(requests_[own->second], unit);
      latest_ = resumes ? own->second : requests_.size();
      if (!resumes) {
        requests_.push_back({{&unit}});
      }
    }
    open_[session_] = *latest_;
  }

  bool try_to_join(Request& open, const Unit& unit) {
    Bond bond = bond_between(*open.units.back(), unit, workload_);
    if (bond == Bond::connection && !first_query_of(unit).site &&
        units_by_session_[session_] <= most_units_of_a_short_connection) {
      bond = Bond::call;
    }
    // Code that begins transactions is likely to give each request one.
    if (bond == Bond::none || open.units.size() == most_units_in_a_request ||
        starts_again(open, unit) || std::ranges::any_of(open.units, is_a_writing_block)) {
      return false;
    }
    // With less to go by, a request is some reads and then some writes.
    if (bond != Bond::call && has_write(open.units.back()) &&
        (bond == Bond::connection || !has_write(&unit) || has_write(open.units.front()) ||
         is_a_writing_block(&unit))) {
      return false;
    }
    if (bond == Bond::connection && has_write(&unit)) {
      if (!draws_on(unit, open.units)) {
        return false;
      }
      open.is_guess = true;
    }
    open.units.push_back(&unit);
    return true;
  }

  /// A write that runs more than once, and each time after the same reads, belongs with them.
  void trust_habits() {
    std::map<std::size_t, std::vector<const SqlForm*>> reads_by_template;
    const auto last_read_of = [](const Request& request) {
      const std::size_t units = request.units.size();
      return units > 1 ? first_query_of(*request.units[units - 2]).form.get() : nullptr;
    };
    for (const Request& request : requests_) {
      reads_by_template[request.units.back()->template_number].push_back(last_read_of(request));
    }
    std::erase_if(reads_by_template, [](const auto& entry) {
      const std::vector<const SqlForm*>& reads = entry.second;
      return reads.size() < 2 || std::ranges::count(reads, reads.front()) != std::ssize(reads);
    });
    for (Request& request : requests_) {
      const Unit& last = *request.units.back();
      if (reads_by_template.contains(last.template_number) && !last.is_whole_test &&
          !first_query_of(last).site) {
        request.is_guess = false;
      }
    }
  }

  const Workload& workload_;
  std::map<std::size_t, std::size_t> units_by_session_;
  std::vector<Request> requests_;
  std::size_t session_ = 0;
  // The requests that may yet go on: the last of all, and the last of each session.
  std::optional<std::size_t> latest_;
  std::map<std::size_t, std::size_t> open_;
  bool is_seeding_ = false;  // nothing but INSERT has followed the set-up on this connection
};

}  // namespace

Statements Request::statements() const {
  Statements all;
  for (const Unit* unit : units) {
    const auto own = std::span{unit->steps}.subspan(unit == units.front() ? 0 : unit->inherited);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

bool are_of_one_call(const CallSite& earlier, const CallSite& later) {
  return !earlier.stack.empty() && !later.stack.empty() &&
         bond_by_stacks(earlier, later) == Bond::call;
}

bool is_a_write(const Statement& statement) {
  const SqlForm& form = *statement.form;
  if (form.kind <= SqlForm::Kind::locking_read) {
    return form.kind == SqlForm::Kind::read && statement.may_have_written &&
           !form.calls("advisory") && !form.functions.empty() &&
           std::ranges::any_of(statement.locks, [](const SeenLock& lock) {
             return lock.kind == LockTarget::Kind::row || lock.kind == LockTarget::Kind::unique_key;
           });
  }
  return !form.is_table_lock;
}

std::vector<Request> requests_in(const Workload& workload) {
  return RequestFinder{workload}.find();
}

}  // namespace unknot::tool
