#include "capture/recorder.hpp"

#include <algorithm>
#include <ctime>

#include "access.hpp"
#include "capture/lock_memory.hpp"
#include "capture/session_start.hpp"
#include "observe/lock_status.hpp"
#include "pg/session_pool.hpp"
#include "server/conninfo.hpp"

namespace unknot::tool {
namespace {

constexpr std::chrono::milliseconds between_wal_reads{100};
// A busy application's traffic is cheaper to assemble in larger batches.
constexpr std::chrono::milliseconds between_busy_wal_reads{600};
constexpr std::size_t observations_when_busy = 100;

// The outer join gives the position even to a backend that holds nothing.
constexpr std::string_view backend_locks_sql = R"(
  SELECT (pg_catalog.pg_current_wal_insert_lsn() - '0/0')::bigint,
         mode, relation, transactionid, classid, objid, objsubid
  FROM (SELECT) AS one LEFT JOIN pg_catalog.pg_lock_status()
    ON pid = $1 AND granted AND mode <> 'SIReadLock'
   AND (locktype IN ('transactionid', 'advisory') OR locktype = 'relation' AND relation >= 16384))";

/// The application may drop the database that -d names.
std::string steady_conninfo(const std::string& conninfo) {
  Connection connection{conninfo};
  if (!connection.exec("SELECT current_setting('is_superuser')::bool").value<bool>()) {
    throw UsageError{{.message = "recording takes a superuser, to read the WAL and copy databases",
                      .hint = "Name one with -d, on a development server, or leave out -d."}};
  }
  std::string other = with_settings(conninfo, {{"dbname", "postgres"}});
  try {
    const Connection trial{other};
    return other;
  } catch (const ConnectionFailed&) {
    return conninfo;
  }
}

}  // namespace

class Recorder::Listener : public WireListener {
 public:
  Listener(Recorder& recorder, RecordedClient client)
      : recorder_(recorder), client_(client), reader_(recorder.forms_, recorder.notes_) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() override {
    recorder_.hang_watch_.left(backend_);
    hand_over({.client = client_, .is_farewell = true, .left_at = recorder_.microseconds_now()});
  }

  void asking() override {
    if (!is_busy_ && backend_ != 0) {
      recorder_.hang_watch_.asking(backend_);
    }
    const std::scoped_lock lock{recorder_.mutex_};
    if (!is_busy_) {
      is_busy_ = true;
      asked_at_ = recorder_.microseconds_now();
      start_ = recorder_.latest_position_;
      alone_at_ = recorder_.busy_since_.empty() ? recorder_.exchanges_begun_ + 1 : 0;
      ++recorder_.exchanges_begun_;
      recorder_.busy_since_.insert(start_);
    }
  }

  void answered(int backend_pid, Exchange exchange) override {
    catch_up();
    Observation seen{.client = client_,
                     .statements = reader_.statements_of(backend_pid, exchange),
                     .application = std::move(exchange.application),
                     .is_idle = exchange.is_idle,
                     .has_failed = exchange.has_failed};
    for (Statement& statement : seen.statements) {
      statement.started = asked_at_;
      statement.ended = recorder_.microseconds_now();
    }
    backend_ = backend_pid;
    recorder_.hang_watch_.answered(backend_, seen.statements, seen.is_idle);
    unobserved_ = std::move(seen);
    // Inside a transaction, its locks stay as they are until its next message.
    if (unobserved_->is_idle) {
      catch_up();
    }
  }

  void catch_up() override {
    if (!unobserved_) {
      return;
    }
    Observation seen = *std::exchange(unobserved_, std::nullopt);
    follow_schema(seen);
    try {
      observe(backend_, seen);
    } catch (const Error& error) {
      recorder_.note_gap({Gap::Kind::locks_unread, error.message()});
    }
    hand_over(std::move(seen));
  }

 private:
  void follow_schema(const Observation& seen) {
    using Kind = SqlForm::Kind;
    Databases& databases = recorder_.databases_;
    for (const Statement& statement : seen.statements) {
      const SqlForm& form = *statement.form;
      changed_schema_ = changed_schema_ || form.changes_tables || statement.answer.tag == "DO";
      const bool is_users_query = form.kind >= Kind::read && form.kind <= Kind::erase &&
                                  (form.kind > Kind::read || form.tables.empty());
      if (is_users_query && !changed_schema_) {
        databases.refresh_if_stale(client_.database);
      }
      if (form.kind == Kind::setting || form.kind == Kind::local_setting ||
          form.calls("set_config")) {
        memory_.forget();
      }
    }
    if (seen.is_idle && std::exchange(changed_schema_, false)) {
      databases.note_schema_change(client_.database);
    }
    if (std::exchange(schema_changes_, databases.schema_changes()) != schema_changes_) {
      memory_.forget();
    }
  }

  void observe(int backend_pid, Observation& seen) {
    bool are_plain = !seen.has_failed;
    bool may_write = false;
    for (Statement& statement : seen.statements) {
      const SqlForm& form = *statement.form;
      const bool is_plain = LockMemory::is_plain(form, recorder_.databases_.tables());
      are_plain = are_plain && is_plain;
      statement.may_have_written =
          !form.is_control() && (!is_plain || form.kind > SqlForm::Kind::read);
      const bool runs_triggers = form.kind == SqlForm::Kind::commit &&
                                 recorder_.databases_.tables().has_deferred_triggers();
      may_write = may_write || statement.may_have_written || runs_triggers;
    }
    // Among other busy clients, only pg_locks tells which transaction wrote what.
    const bool needs_xids = may_write && !seen.is_idle && !is_alone();
    seen.held = are_plain && !needs_xids ? memory_.recall(seen) : nullptr;
    if (seen.held && may_write) {
      seen.end = ask(detail::bind(wal_position_sql)).value<std::int64_t>();
    }
    seen.was_alone = is_alone();
    if (!seen.held || (may_write && !seen.is_idle && !seen.was_alone)) {
      seen.held = memory_.learn(seen, read_locks(backend_pid, seen), are_plain && !seen.held);
      seen.was_alone = is_alone();
    }
  }

  HeldLocks read_locks(int backend_pid, Observation& seen) {
    HeldLocks held;
    for (const Row row : ask(detail::bind(backend_locks_sql, backend_pid))) {
      seen.end = row.get<std::int64_t>(0);
      const auto mode_name = row.get<std::optional<std::string>>(1);
      if (!mode_name) {
        continue;
      }
      const TableLock mode = table_mode_named(*mode_name);
      if (const auto relation = row.get<std::optional<std::uint32_t>>(2)) {
        held.relations.emplace_back(*relation, mode);
      } else if (const auto xid = row.get<std::optional<std::uint32_t>>(3); !xid) {
        held.advisory.emplace_back(advisory_key_in(row), detail::as_advisory_lock(mode));
      } else if (mode == TableLock::exclusive) {
        seen.xids.push_back(*xid);
      }
    }
    std::ranges::sort(held.relations);  // pg_locks has no order of its own
    std::ranges::sort(held.advisory);
    return held;
  }

  Result ask(const detail::Statement& question) {
    return detail::Access::sessions(recorder_.probes_)
        .acquire(pg::no_deadline, {})
        ->run_one(question, {.prepare = true});
  }

  bool is_alone() {
    const std::scoped_lock lock{recorder_.mutex_};
    return alone_at_ == recorder_.exchanges_begun_;
  }

  void hand_over(Observation seen) {
    const std::scoped_lock lock{recorder_.mutex_};
    seen.start = start_;
    if (std::exchange(is_busy_, false)) {
      recorder_.busy_since_.erase(recorder_.busy_since_.find(start_));
    }
    recorder_.latest_position_ = std::max(recorder_.latest_position_, seen.end);
    recorder_.queue_.push_back(std::move(seen));
  }

  Recorder& recorder_;
  RecordedClient client_;
  StatementReader reader_;
  LockMemory memory_;
  std::optional<Observation> unobserved_;
  int backend_ = 0;
  bool is_busy_ = false;
  bool changed_schema_ = false;
  std::size_t schema_changes_ = 0;
  std::int64_t asked_at_ = 0;
  std::int64_t start_ = 0;
  std::uint64_t alone_at_ = 0;
};

Recorder::Recorder(const std::string& conninfo, Notes& notes, HangWatch::Alarm on_hang)
    : notes_(notes),
      side_(steady_conninfo(conninfo)),
      probes_(side_.conninfo(), {.size = 3}),
      wal_reader_(side_.conninfo()),
      databases_(side_.conninfo()),
      assembler_(databases_.tables(), recording_),
      hang_watch_(
          probes_, forms_, notes, [this] { return microseconds_now(); }, std::move(on_hang)) {
  if (const auto obstacle = enable_wal_reading(wal_reader_)) {
    throw UsageError{{.message = "row locks cannot be recorded, because " + *obstacle,
                      .hint = "It takes PostgreSQL 15 or later, with its contrib modules."}};
  }
  keep_wal(wal_reader_);
  // Opened now, in case the application takes all the connections that are left.
  const std::array spare{probes_.acquire(), probes_.acquire(), probes_.acquire()};
  read_position_ = latest_position_ = wal_reader_.exec(wal_position_sql).value<std::int64_t>();
  thread_ = std::jthread{[this](const std::stop_token& stop) { assemble_until_stopped(stop); }};
}

std::unique_ptr<WireListener> Recorder::listen_to(const StartupParameters& parameters) {
  const auto name = parameters.find(parameters.contains("database") ? "database" : "user");
  Connection side = probes_.acquire();
  const auto database =
      name != parameters.end() ? databases_.open(side, name->second) : std::nullopt;
  if (!database) {
    return nullptr;
  }
  RecordedSession session{database->number, starting_settings(parameters, side, name->second)};
  const std::scoped_lock lock{mutex_};
  sessions_.push_back(std::move(session));
  return std::make_unique<Listener>(*this, RecordedClient{database->oid, sessions_.size() - 1});
}

std::int64_t Recorder::microseconds_now() const {
  return (std::chrono::steady_clock::now() - began_) / std::chrono::microseconds{1};
}

void Recorder::note_gap(Gap gap) {
  constexpr std::size_t max_gaps = 100;
  const std::scoped_lock lock{mutex_};
  if (gaps_.size() < max_gaps) {
    gaps_.insert(std::move(gap));
  }
}

Recording Recorder::finish() {
  thread_ = {};
  assemble();
  databases_.describe(recording_);
  recording_.sessions = sessions_;
  recording_.hangs = hang_watch_.finish();
  recording_.gaps.merge(gaps_);
  wal_reader_ = Connection{side_.conninfo()};  // lets go of the WAL
  return std::move(recording_);
}

void Recorder::assemble_until_stopped(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock{mutex_};
    wake_.wait_for(lock, stop, between_wal_reads, [] { return false; });
    if (queue_.size() >= observations_when_busy) {
      wake_.wait_for(lock, stop, between_busy_wal_reads - between_wal_reads, [] { return false; });
    }
    if (!queue_.empty() || !busy_since_.empty()) {
      lock.unlock();
      assemble();
    }
  }
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  assembly_time_ = std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

void Recorder::assemble() {
  std::unique_lock lock{mutex_};
  std::vector<Observation> observations = std::exchange(queue_, {});
  const std::int64_t horizon = busy_since_.empty() ? latest_position_ : *busy_since_.begin();
  lock.unlock();

  std::vector<HeapChange> changes;
  try {
    changes = read_wal(wal_reader_, read_position_, WalScope::every_database);
    release_wal(wal_reader_, read_position_);
  } catch (const Error& error) {
    note_gap({Gap::Kind::wal_unread, error.message()});
  }
  std::erase_if(changes,
                [&](const HeapChange& change) { return !databases_.is_recorded(change.database); });
  learn_unknown_tables(changes);
  assembler_.add(changes, std::move(observations), horizon);
}

/// A function, or CREATE TABLE AS, may have made or truncated a table.
void Recorder::learn_unknown_tables(const std::vector<HeapChange>& changes) {
  std::set<std::uint32_t> stale;
  for (const HeapChange& change : changes) {
    if (databases_.tables().by_file_node(change.database, change.file_node) ==
        Recording::unknown_table) {
      stale.insert(change.database);
    }
  }
  for (const std::uint32_t database : stale) {
    databases_.refresh(database);
  }
}

}  // namespace unknot::tool
