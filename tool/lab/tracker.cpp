#include "lab/tracker.hpp"

#include <algorithm>

#include <libpq-fe.h>

#include "lab/offered_rows.hpp"
#include "lab/session_probe.hpp"

namespace unknot::tool {
namespace {

/// These take no lock and read nothing.
bool is_neutral_tag(std::string_view tag) {
  return tag == "BEGIN" || tag == "START TRANSACTION" || tag == "SET" || tag == "RESET" ||
         tag == "SHOW" || tag == "COMMIT" || tag == "ROLLBACK" || tag == "SAVEPOINT" ||
         tag == "RELEASE" || tag.empty();
}

void note_row_count(const std::vector<SteppedSession::Reply>& replies, Footprint& step) {
  if (replies.size() == 1 && *PQcmdTuples(replies.front().get()) != '\0') {
    step.row_count = std::stoull(PQcmdTuples(replies.front().get()));
  }
}

bool allows_row_locks(detail::Modes table_modes) {
  return table_modes.covers(detail::modes_of(TableLock::row_share));
}

}  // namespace

Tracker::Tracker(Stepper& stepper, const Catalog& catalog, std::size_t sessions,
                 TrackerOptions options)
    : stepper_(stepper),
      catalog_(catalog),
      options_(std::move(options)),
      sessions_(sessions),
      rows_(catalog, stepper.control().exec(wal_position_sql).value<std::int64_t>()) {
  last_observed_.processes.resize(sessions);
  for (std::size_t session = 0; session < sessions; ++session) {
    pids_.push_back(stepper.session(session).pid());
  }
}

void Tracker::note_start(std::size_t session, bool may_upsert) {
  Tracked& tracked = sessions_.at(session);
  tracked.steps.emplace_back();
  tracked.acted = true;
  tracked.ended = false;
  tracked.only_ends_transaction = false;
  tracked.has_worked = false;
  tracked.may_upsert = may_upsert;
}

void Tracker::note_hidden_locks(std::size_t session) {
  Footprint& step = sessions_.at(session).steps.back();
  step.opaque = true;
  step.hides_locks = true;
}

void Tracker::note_before_commit(std::size_t session,
                                 const std::vector<SteppedSession::Reply>& replies) {
  Tracked& tracked = sessions_.at(session);
  const ProcessLocks process = server_locks().processes.at(session);
  for (const std::uint32_t xid : process.xids) {
    rows_.add_xid(xid, session);
  }
  tracked.has_worked = true;
  note_row_count(replies, tracked.steps.back());
  add_new_locks(tracked, process);
  widen_unseen_rows(tracked);
}

void Tracker::note_end(std::size_t session, const std::vector<SteppedSession::Reply>& replies) {
  Tracked& tracked = sessions_.at(session);
  Footprint& step = tracked.steps.back();
  tracked.ended = true;
  const bool failed = first_error(replies).has_value();
  const bool idle = PQtransactionStatus(stepper_.session(session).raw()) == PQTRANS_IDLE;

  bool works = false;
  bool rolls_back = false;
  for (const auto& reply : replies) {
    const std::string_view tag = PQcmdStatus(reply.get());
    works = works || !is_neutral_tag(tag);
    step.commits = step.commits || tag == "COMMIT";
    rolls_back = rolls_back || tag == "ROLLBACK";
  }
  step.commits = step.commits || (idle && works);
  step.releases = step.commits || rolls_back || failed;
  step.ends_transaction = idle;
  step.opaque = step.opaque || (failed && idle);
  // The locks of work that ended its own transaction were gone before they could be seen.
  if (works && (step.commits || rolls_back)) {
    note_hidden_locks(session);
  }
  tracked.only_ends_transaction = step.releases && !works && !tracked.has_worked;
  note_row_count(replies, step);
  step.offered = offered_rows(stepper_.session(session).take_reports(), catalog_);
}

void Tracker::observe(std::size_t starter) {
  const ServerLocks& now = last_observed_ = server_locks();
  RowTracker::Window window{.end = now.wal_position, .steps = {}, .likeliest = starter};
  for (std::size_t session = 0; session < sessions_.size(); ++session) {
    Tracked& tracked = sessions_[session];
    window.steps.push_back(tracked.acted ? &tracked.steps.back() : nullptr);
    for (const std::uint32_t xid : now.processes[session].xids) {
      rows_.add_xid(xid, session);
    }
    if (session != starter && tracked.ended && sessions_[starter].only_ends_transaction) {
      window.likeliest = session;
    }
  }
  rows_.add_window(std::move(window));
  if (options_.reads_wal && options_.reads_keys) {
    rows_.catch_up(stepper_.control());
  }

  for (std::size_t session = 0; session < sessions_.size(); ++session) {
    Tracked& tracked = sessions_[session];
    if (!tracked.acted) {
      continue;
    }
    if (tracked.steps.back().commits) {
      add_commit_checks(tracked);
    }
    add_new_locks(tracked, now.processes[session]);
    add_reads(session);
    widen_unseen_rows(tracked);
    const SteppedSession& stepped = stepper_.session(session);
    if (options_.reads_keys && PQtransactionStatus(stepped.raw()) != PQTRANS_INERROR &&
        tracked.ended && !(tracked.steps.back().opaque && rows_.saw_catalog_change())) {
      add_keys(session);
    }
    tracked.acted = !std::exchange(tracked.ended, false);
  }
}

void Tracker::note_held_now(std::size_t session) {
  Tracked& tracked = sessions_.at(session);
  const auto before = tracked.held;
  add_new_locks(tracked, server_locks().processes.at(session));
  tracked.held = before;
}

ServerLocks Tracker::server_locks() {
  return read_server_locks(stepper_, catalog_, pids_);
}

std::vector<std::vector<Footprint>> Tracker::finish() {
  if (options_.reads_wal) {
    rows_.catch_up(stepper_.control());
  }
  std::vector<std::vector<Footprint>> footprints;
  footprints.reserve(sessions_.size());
  for (const Tracked& tracked : sessions_) {
    footprints.emplace_back(tracked.steps.begin(), tracked.steps.end());
  }
  return footprints;
}

void Tracker::add_new_locks(Tracked& tracked, const ProcessLocks& process) {
  Footprint& step = tracked.steps.back();
  std::map<LockIdentity, detail::Modes> held;
  for (const Lock& lock : process.locks) {
    detail::Modes& modes = held[lock.identity()];
    const bool is_known =
        ((tracked.held[lock.identity()] | modes).members & lock.modes().members) != 0;
    if (!is_known) {
      step.locks.insert(step.locks.begin(), lock);
      if (lock.kind == Lock::Kind::table && catalog_.by_name(lock.table)->is_table()) {
        step.read.insert(lock.table);
      }
    }
    modes = modes | lock.modes();
  }
  for (const auto& [identity, modes] : tracked.held) {
    const auto still = held.find(identity);
    const int kept = still != held.end() ? still->second.members : 0;
    if ((modes.members & ~kept) != 0) {
      step.releases = true;
      step.freed.push_back(identity);
    }
  }
  tracked.held = std::move(held);
}

Tables Tracker::sequences_drawn_from(std::size_t session) {
  Tracked& tracked = sessions_[session];
  Tables used;
  for (const Footprint& step : tracked.steps) {
    for (const Lock& lock : step.locks) {
      if (lock.kind == Lock::Kind::table && catalog_.by_name(lock.table)->kind == 'S') {
        used.insert(lock.table);
      }
    }
  }
  if (options_.may_send_drawn_keys || used.empty()) {
    return used;
  }
  for (const auto& [name, value] : read_last_values(stepper_.session(session), catalog_, used)) {
    const auto [known, is_new] = tracked.sequence_values.try_emplace(name, value);
    if (!is_new && std::exchange(known->second, value) == value) {
      used.erase(name);
    }
  }
  return used;
}

void Tracker::add_keys(std::size_t session) {
  Footprint& step = sessions_[session].steps.back();
  for (Lock& lock : step.locks) {
    lock.address = rows_.latest(lock.table, lock.address);
  }
  read_inserted_keys(stepper_.session(session), catalog_, sequences_drawn_from(session), step);
}

void Tracker::add_reads(std::size_t session) {
  Tracked& tracked = sessions_[session];
  Footprint& step = tracked.steps.back();
  SteppedSession& stepped = stepper_.session(session);
  const bool can_ask = tracked.ended && PQtransactionStatus(stepped.raw()) == PQTRANS_INTRANS;

  Tables to_ask;
  for (const auto& [identity, modes] : tracked.held) {
    const std::string& table = std::get<1>(identity);
    if (table.empty() || !catalog_.by_name(table)->is_table()) {
      continue;
    }
    // Before the first query, the question itself would take the transaction's snapshot.
    const bool only_locked = (modes.members & 0b111) == 0;
    if (can_ask && !only_locked && options_.shared_tables.contains(table)) {
      to_ask.insert(table);
    } else if (tracked.ended || !options_.shared_tables.contains(table)) {
      step.read.insert(table);
    }
  }
  auto activity = to_ask.empty() ? decltype(tracked.activity){}
                                 : read_table_activity(stepped, catalog_, to_ask);
  for (const auto& [table, count] : activity) {
    // A count that stays at 0 may mean that the server keeps none.
    if (count == 0 || count != tracked.activity[table]) {
      step.read.insert(table);
    }
  }
  if (tracked.ended) {
    tracked.activity = std::move(activity);
  }
}

/// Deferred constraints are checked during COMMIT, whose table locks are never seen.
void Tracker::add_commit_checks(Tracked& tracked) {
  Footprint& commit = tracked.steps.back();
  for (const auto& [identity, modes] : tracked.held) {
    const Relation* table = catalog_.by_name(std::get<1>(identity));
    if (table == nullptr || !modes.covers(detail::modes_of(TableLock::row_exclusive))) {
      continue;
    }
    commit.opaque = commit.opaque || table->has_deferred_trigger;
    for (const std::uint32_t oid : table->deferred_partners) {
      const std::string& partner = catalog_.by_oid(oid)->name;
      commit.read.insert(partner);
      commit.locks.push_back({.table = partner, .mode = TableLock::row_share});
      if (oid == table->oid || !options_.reads_wal) {
        commit.keyed.insert(partner);
      }
    }
  }
}

/// Where the rows that a step locks or waits for cannot be known, any row of the table may be one.
void Tracker::widen_unseen_rows(Tracked& tracked) {
  Footprint& step = tracked.steps.back();
  for (const std::string& name : step.read) {
    const Relation& table = *catalog_.by_name(name);
    const auto held = tracked.held.find(Lock{.table = name}.identity());
    if (held == tracked.held.end() || !allows_row_locks(held->second)) {
      continue;
    }
    if (!options_.reads_wal || table.is_unlogged) {
      step.written.insert(name);
      step.keyed.insert(name);
    } else if (tracked.may_upsert && table.has_unique_index) {
      step.keyed.insert(name);
    }
  }
}

}  // namespace unknot::tool
