#include "stall/stalls.hpp"

#include <algorithm>
#include <span>

#include "model/ids.hpp"
#include "stall/second_connections.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_locks_named = 3;
constexpr std::size_t most_waiters_named = 5;

struct Held {
  const SeenLock* lock;
  const Statement* taker;
};

bool may_conflict(const SeenLock& held, const SeenLock& wanted) {
  const bool is_same_thing = held.kind == wanted.kind && held.table == wanted.table &&
                             held.advisory_key == wanted.advisory_key;
  return is_same_thing && !wanted.is_own_row &&
         modes_of(held.mode).conflicts_with(modes_of(wanted.mode));
}

/// The server's own sleep holds the locks just as the client's does.
bool only_sleeps(const Statement& statement) {
  return statement.form->tables.empty() && statement.form->calls("pg_sleep");
}

class StallFinder {
 public:
  StallFinder(const Workload& workload, std::chrono::microseconds shortest_idle)
      : workload_(workload), recording_(*workload.recording), shortest_idle_(shortest_idle) {}

  std::vector<Stall> find() {
    for (const RecordedHang& hang : recording_.hangs) {
      if (!is_ignored(hang)) {
        add(Stall::Kind::hang, {&hang.holder, &hang.waiter},
            hang.waiter.ended - hang.waiter.started);
      }
    }
    for (const auto& [before, nested, times] : find_second_connections(workload_)) {
      if (!is_during_a_hang(nested->started, nested->ended)) {
        add(Stall::Kind::second_connection, {before, nested}, nested->ended - nested->started)
            .times += times - 1;
      }
    }
    for (const Unit& unit : workload_.units) {
      if (can_stall(unit)) {
        add_idle_spells(unit);
      }
    }
    std::ranges::sort(stalls_, {},
                      [](const Stall& stall) { return std::tie(stall.kind, stall.id); });
    return std::move(stalls_);
  }

 private:
  [[nodiscard]] bool is_ignored(const RecordedHang& hang) const {
    return std::ranges::any_of(workload_.ignore, [&](const IgnoreRule& rule) {
      return rule.matches("", {&hang.holder, &hang.waiter});
    });
  }

  [[nodiscard]] bool is_during_a_hang(std::int64_t start, std::int64_t end) const {
    return std::ranges::any_of(recording_.hangs, [&](const RecordedHang& hang) {
      return hang.waiter.started <= end && start <= hang.waiter.ended;
    });
  }

  /// Of several times at one place, the longest is shown.
  Stall& add(Stall::Kind kind, const Statements& statements, std::int64_t microseconds) {
    // Which statement came before a second connection depends on the run.
    std::string text = "stall " + std::to_string(static_cast<int>(kind));
    for (const Statement* one :
         std::span{statements}.subspan(kind == Stall::Kind::second_connection ? 1 : 0)) {
      text += '\n' + one->form->signature;
    }
    Stall stall{
        .kind = kind, .id = stable_id({text}), .longest = std::chrono::microseconds{microseconds}};
    for (const Statement* one : statements) {
      stall.statements.push_back(sited(*one, workload_));
    }
    const auto known = std::ranges::find(stalls_, stall.id, &Stall::id);
    if (known == stalls_.end()) {
      return stalls_.emplace_back(std::move(stall));
    }
    ++known->times;
    if (stall.longest > known->longest) {
      known->longest = stall.longest;
      known->statements = std::move(stall.statements);
    }
    return *known;
  }

  void add_idle_spells(const Unit& unit) {
    std::vector<Held> held;
    const Statement* before = nullptr;
    Statements steps{unit.steps.begin() + static_cast<std::ptrdiff_t>(unit.inherited),
                     unit.steps.end()};
    const Statement leaving{.sql = std::make_shared<std::string>("(the connection closed)"),
                            .form = std::make_shared<SqlForm>(),
                            .started = unit.transaction->abandoned_at};
    if (unit.moment.statement == 0 && unit.transaction->abandoned_at > 0) {
      steps.push_back(&leaving);
    }
    for (const Statement* next : steps) {
      if (only_sleeps(*next)) {
        continue;
      }
      const std::int64_t idle = before != nullptr ? next->started - before->ended : 0;
      if (!held.empty() && idle >= shortest_idle_.count() &&
          !is_during_a_hang(before->ended, next->started)) {
        Stall& stall = add(Stall::Kind::idle_with_locks, {held.front().taker, before, next}, idle);
        if (stall.locks.empty()) {
          name_locks_and_waiters(held, stall);
        }
      }
      for (const SeenLock& lock : next->locks) {
        if (is_wanted_by_others(lock)) {
          held.push_back({&lock, next});
        }
      }
      std::erase_if(held, [&](const Held& one) {
        return std::ranges::count(next->freed, one.lock->advisory_key) > 0;
      });
      before = next;
    }
  }

  void name_locks_and_waiters(const std::vector<Held>& held, Stall& stall) const {
    std::vector<const SeenLock*> different;
    for (const auto& [lock, taker] : held) {
      const auto is_alike = [&](const SeenLock* other) {
        return other->kind == lock->kind && other->table == lock->table &&
               other->mode == lock->mode;
      };
      if (different.size() < most_locks_named && std::ranges::none_of(different, is_alike)) {
        different.push_back(lock);
        stall.locks.push_back({target_of(*lock, *taker, recording_), lock->mode});
      }
    }
    const auto would_wait = [&](const Statement* step) {
      return std::ranges::any_of(different, [&](const SeenLock* lock) {
        // Outside a transaction, a statement's table locks are gone too soon to be seen.
        const bool shuts_it_out =
            lock->kind == LockTarget::Kind::table &&
            step->form->names(recording_.tables[lock->table].name.name) &&
            (step->may_have_written || lock->mode == LockMode{TableLock::access_exclusive});
        return shuts_it_out || std::ranges::any_of(step->locks, [&](const SeenLock& wanted) {
                 return may_conflict(*lock, wanted);
               });
      });
    };
    std::set<std::pair<std::size_t, std::string>> named;
    for (const Unit& unit : workload_.units) {
      const auto step = unit.role == Role::application
                            ? std::ranges::find_if(unit.steps, would_wait)
                            : unit.steps.end();
      if (step != unit.steps.end() && stall.waiters.size() < most_waiters_named &&
          named.emplace((*step)->form->hash, workload_.relays.site_of(**step).place()).second) {
        stall.waiters.push_back(sited(**step, workload_));
      }
    }
  }

  const Workload& workload_;
  const Recording& recording_;
  std::chrono::microseconds shortest_idle_;
  std::vector<Stall> stalls_;
};

}  // namespace

std::vector<Stall> find_stalls(const Workload& workload, std::chrono::microseconds shortest_idle) {
  return StallFinder{workload, shortest_idle}.find();
}

}  // namespace unknot::tool
