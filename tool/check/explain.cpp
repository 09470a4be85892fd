#include "check/explain.hpp"

#include <algorithm>

#include "check/dependence.hpp"
#include "check/lock_uses.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_rows_named = 20;

class Explainer {
 public:
  Explainer(Workspace& workspace, const Finding& finding)
      : workspace_(workspace),
        finding_(finding),
        run_(finding.run),
        processes_(finding.run.locks_in_cycle.processes),
        last_(finding.cast.sessions.size()),
        uses_(workspace, finding) {}

  DeadlockCase explain() {
    add_timeline();
    for (const std::size_t session : run_.cycle) {
      case_.cycle.push_back({.session = column(session)});
      infer_upgrade_behind_gate(session);
    }
    for (std::size_t place = 0; place < run_.cycle.size(); ++place) {
      add_wait(place, (place + 1) % run_.cycle.size());
      add_transaction(run_.cycle[place], case_.cycle[place]);
    }
    case_.tables = uses_.tables();
    std::ranges::rotate(case_.cycle,
                        std::ranges::min_element(case_.cycle, {}, &DeadlockParty::session));
    case_.victim = column(run_.deadlock.value().action.session);
    case_.server_detail = run_.deadlock.value().error.detail;
    case_.was_caught = run_.deadlock_was_caught;
    return case_;
  }

 private:
  struct Taken {
    Lock lock;
    std::size_t action;
  };

  /// Sessions get their columns in order of appearance, and those that take no part get none.
  std::size_t column(std::size_t session) {
    const auto [entry, is_new] = columns_.try_emplace(session, case_.sessions.size());
    if (is_new) {
      case_.sessions.push_back(
          {finding_.cast.sessions[session].name,
           finding_.cast.has_gate() && session + 1 == finding_.cast.sessions.size()});
    }
    return entry->second;
  }

  void add_timeline() {
    for (const std::size_t session : run_.schedule) {
      const Action action{session, ++last_[session]};
      const SpecStep& step = finding_.cast.sessions[session].steps.at(action.number - 1);
      auto effect = std::ranges::count(run_.waited, action) > 0
                        ? TimelineStep::Effect::waits_then_done
                        : TimelineStep::Effect::done;
      const bool is_last =
          std::ranges::count(run_.schedule, session) == static_cast<int>(action.number);
      if (action == run_.deadlock.value().action) {
        effect = TimelineStep::Effect::fails;
      } else if (is_last && std::ranges::count(run_.cycle, session) > 0) {
        effect = TimelineStep::Effect::waits;
      }
      turns_[action] = case_.timeline.size();
      const std::vector<Footprint>& alone = finding_.cast.alone[session];
      const bool commits_itself =
          alone[action.number - 1].ends_transaction && alone[action.number].ends_transaction;
      CallSite site;
      if (!step.block.file.empty()) {
        site.stack = {std::make_shared<CodeLine>(CodeLine{step.block.file, step.block.line})};
      }
      case_.timeline.push_back(
          {column(session), step.name, step.block.sql, site, effect, commits_itself});
    }
  }

  void add_transaction(std::size_t session, DeadlockParty& party) {
    const std::vector<Footprint>& alone = finding_.cast.alone[session];
    std::size_t first = last_[session];
    while (first > 1 && !alone[first - 1].ends_transaction) {
      --first;
    }
    party.first_step = turn_of({session, first});
    party.keeps_snapshot =
        keeps_snapshot(finding_.cast.sessions[session], workspace_.default_isolation());

    std::map<std::string, Taken> rows;
    for (std::size_t action = first;
         action < alone.size() && (action == first || !alone[action - 1].ends_transaction);
         ++action) {
      for (const std::string& table : alone[action].written) {
        party.tables_written.insert(workspace_.catalog().by_name(table)->bare_name);
      }
      for (const Lock& lock : alone[action].locks) {
        if (lock.kind == Lock::Kind::row && lock.table == party.waits_for.target.table &&
            !lock.is_on_new_row()) {
          LockMode& mode = rows.try_emplace(lock.id, Taken{lock, action}).first->second.lock.mode;
          mode = std::max(mode, lock.mode);
        }
      }
    }
    if (rows.size() > most_rows_named) {
      return;
    }
    for (const auto& [address, taken] : rows) {
      party.rows.push_back({.target = uses_.target_of(taken.lock),
                            .mode = taken.lock.mode,
                            .step = turn_of({session, taken.action})});
    }
    std::ranges::sort(party.rows, {}, [](const LockUse& row) { return row.target.rank; });
  }

  /// The server refuses some upgrades at once, so the last look at pg_locks is from before the gate
  /// opened. What the session awaited then, it has since got.
  void infer_upgrade_behind_gate(std::size_t session) {
    ProcessLocks& process = processes_.at(session);
    const bool gate_moved_last =
        finding_.cast.has_gate() && run_.schedule.back() + 1 == finding_.cast.sessions.size();
    if (run_.cycle_was_seen || !gate_moved_last || !process.awaited) {
      return;
    }
    const Lock weaker = *process.awaited;
    for (const Lock& lock : finding_.cast.alone.at(session).at(last_[session]).locks) {
      if (lock.mode > process.awaited->mode && lock.conflicts_with(weaker)) {
        process.awaited = lock;
      }
    }
  }

  void add_wait(std::size_t waiter_place, std::size_t holder_place) {
    const std::size_t waiter = run_.cycle[waiter_place];
    const std::size_t holder = run_.cycle[holder_place];
    const std::vector<Taken> held = held_by(holder);
    const Lock wanted = wanted_by(waiter, holder, held);
    case_.cycle[waiter_place].waits_for = to_use(waiter, {wanted, last_[waiter]});

    auto culprit = std::ranges::find_if(
        held, [&](const Taken& taken) { return taken.lock.conflicts_with(wanted); });
    if (culprit == held.end() && wanted.kind == Lock::Kind::unique_key) {
      // A row that it has deleted or updated holds up a rival for that row's key.
      culprit = std::ranges::find_if(held, [&](const Taken& taken) {
        return taken.lock.is_ordered() && taken.lock.table == wanted.table &&
               (wanted.existing_row.empty() || taken.lock.id == wanted.existing_row);
      });
    }
    if (culprit != held.end()) {
      case_.cycle[holder_place].holds = to_use(holder, *culprit);
    } else if (wanted.kind == Lock::Kind::other) {
      case_.cycle[holder_place].holds =
          to_use(holder, {{.kind = wanted.kind, .id = "an open transaction"}, last_[holder]});
    } else {
      case_.cycle[holder_place].holds_unseen = processes_.at(waiter).awaits_transaction;
    }
  }

  /// What the action took in this run. Keys and modes that the run could not show come from the
  /// session's run alone.
  [[nodiscard]] std::vector<Lock> locks_of(std::size_t session, std::size_t action) const {
    std::vector<Lock> locks;
    const std::vector<Lock>& alone = finding_.cast.alone.at(session).at(action).locks;
    for (const Lock& lock : run_.footprints.at(session).at(action).locks) {
      const std::size_t before = locks.size();
      for (const Lock& other : alone) {
        // An unread key stands for one in each of the table's unique indexes.
        const bool is_its_key = lock.kind == Lock::Kind::unique_key && lock.id.empty() &&
                                other.kind == lock.kind && other.table == lock.table &&
                                other.ordinal == lock.ordinal && !other.is_passing &&
                                other.existing_row.empty();
        const bool has_its_mode =
            lock.mode_is_ceiling && locks.size() == before && other.identity() == lock.identity();
        if (is_its_key || has_its_mode) {
          locks.emplace_back(other).position = lock.position;
        }
      }
      if (locks.size() == before) {
        locks.push_back(lock);
      }
    }
    return locks;
  }

  [[nodiscard]] std::vector<Taken> held_by(std::size_t session) const {
    const ProcessLocks& process = processes_.at(session);
    const auto is_really_held = [&](const Lock& lock) {
      const auto is_it = [&](const Lock& other) {
        return other.identity() == lock.identity() && other.mode == lock.mode;
      };
      if (lock.is_ordered()) {
        // The survivor went on to take more once the server had broken the cycle.
        const bool is_later =
            run_.cycle_was_seen && lock.position >= run_.locks_in_cycle.wal_position;
        return !is_later && (!process.queued_row || !is_it(*process.queued_row));
      }
      return std::ranges::any_of(process.locks, is_it) &&
             !(process.awaited && is_it(*process.awaited));
    };
    std::vector<Taken> held;
    for (std::size_t action = 0; action <= last_[session]; ++action) {
      for (const Lock& lock : locks_of(session, action)) {
        if (is_really_held(lock)) {
          held.push_back({lock, action});
        }
      }
    }
    return held;
  }

  /// An INSERT stores its row before it waits for a key, so the WAL shows that key as taken.
  [[nodiscard]] std::optional<Lock> stalled_key(std::size_t waiter, const std::vector<Taken>& own,
                                                std::size_t holder,
                                                const std::vector<Taken>& rivals) const {
    const auto last_write = [&](const std::vector<Taken>& held, std::size_t session) {
      std::int64_t position = 0;
      for (const auto& [lock, action] : held) {
        position = action == last_[session] ? std::max(position, lock.position) : position;
      }
      return position;
    };
    const std::int64_t stalled_at = last_write(own, waiter);
    const std::int64_t rival_stalled_at = last_write(rivals, holder);
    for (const Taken& taken : own) {
      const Lock& key = taken.lock;
      const auto is_ahead = [&](const Taken& rival) {
        return rival.lock.conflicts_with(key) &&
               (key.is_checked_late ? rival.lock.position < key.position
                                    : rival.lock.position != rival_stalled_at);
      };
      if (key.kind == Lock::Kind::unique_key && !key.id.empty() &&
          (key.is_checked_late || key.position == stalled_at) &&
          std::ranges::any_of(rivals, is_ahead)) {
        return key;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Lock wanted_by(std::size_t session, std::size_t holder,
                               const std::vector<Taken>& rivals) const {
    const ProcessLocks& process = processes_.at(session);
    if (process.awaited || process.queued_row) {
      return process.awaited ? *process.awaited : *process.queued_row;
    }
    if (process.awaits_older_transaction) {
      return {.kind = Lock::Kind::other, .id = "the end of an older transaction"};
    }
    const std::vector<Taken> held = held_by(session);
    if (const auto key = stalled_key(session, held, holder, rivals)) {
      return *key;
    }
    // pg_locks names no row for an insert, nor for a session that already shares the row, and
    // nothing at all for a request that was refused at once.
    const std::vector<Lock>& own = finding_.cast.alone.at(session).at(last_[session]).locks;
    const auto is_contested = [&](const Lock& lock) {
      const auto is_in_the_way = [&](const Taken& taken) {
        return taken.lock.conflicts_with(lock) ||
               (lock.is_passing && taken.lock.table == lock.table &&
                taken.lock.id == lock.existing_row && taken.lock.kind == Lock::Kind::row);
      };
      return (lock.is_ordered() ? !lock.id.empty() : !process.awaits_transaction) &&
             std::ranges::any_of(rivals, is_in_the_way);
    };
    const auto is_wanted = [&](const Lock& lock) {
      return is_contested(lock) && std::ranges::none_of(held, [&](const Taken& taken) {
               return taken.lock.identity() == lock.identity() && taken.lock.mode == lock.mode;
             });
    };
    for (const auto& candidates : {locks_of(session, last_[session]), own}) {
      if (const auto found = std::ranges::find_if(candidates, is_wanted);
          found != candidates.end()) {
        return *found;
      }
    }
    for (const Taken& taken : held) {
      if (taken.lock.kind == Lock::Kind::unique_key && is_contested(taken.lock)) {
        return taken.lock;  // a deferred constraint waits for it at COMMIT
      }
    }
    return likeliest_key(finding_.cast.alone.at(session).at(last_[session]).keyed, rivals);
  }

  /// For a wait that left no trace, in a step that writes keys to these tables.
  static Lock likeliest_key(const Tables& keyed, const std::vector<Taken>& rivals) {
    for (const Taken& taken : rivals) {
      if (keyed.contains(taken.lock.table) && taken.lock.id.empty() && !taken.lock.index.empty()) {
        return taken.lock;  // under an exclusion constraint
      }
    }
    for (const Taken& taken : rivals) {
      if (taken.lock.is_ordered() && keyed.contains(taken.lock.table)) {
        return taken.lock.kind == Lock::Kind::unique_key
                   ? taken.lock
                   : Lock{.kind = Lock::Kind::unique_key, .table = taken.lock.table};
      }
    }
    return {.kind = Lock::Kind::row};
  }

  [[nodiscard]] std::optional<std::size_t> turn_of(Action action) const {
    const auto turn = turns_.find(action);
    return turn != turns_.end() ? std::optional{turn->second} : std::nullopt;
  }

  LockUse to_use(std::size_t session, const Taken& taken) {
    LockUse use = uses_.use_of({session, taken.action}, taken.lock);
    use.step = turn_of({session, taken.action});
    return use;
  }

  Workspace& workspace_;
  const Finding& finding_;
  const Run& run_;
  std::vector<ProcessLocks> processes_;
  std::vector<std::size_t> last_;  // each session's last action
  LockUses uses_;
  std::map<std::size_t, std::size_t> columns_;
  std::map<Action, std::size_t> turns_;
  DeadlockCase case_;
};

}  // namespace

DeadlockCase explain(Workspace& workspace, const Finding& finding) {
  workspace.prepare();  // rows are looked up by their address in the starting state
  return Explainer{workspace, finding}.explain();
}

}  // namespace unknot::tool
