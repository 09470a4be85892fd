#include "record/recorder.hpp"

#include <algorithm>
#include <ctime>
#include <sstream>

#include <fmt/core.h>

#include "access.hpp"
#include "footprint/server_locks.hpp"
#include "pg/session_pool.hpp"
#include "server/conninfo.hpp"
#include "sql/literal.hpp"
#include "values/names.hpp"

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

// A replay runs as another role in another database, so it gets neither's settings by itself.
constexpr std::string_view inherited_settings_sql = R"(
  SELECT DISTINCT ON (name) name, substr(setting, length(name) + 2)
  FROM pg_db_role_setting, unnest(setconfig) AS setting, split_part(setting, '=', 1) AS name
  WHERE (setrole = 0 OR setrole = (SELECT oid FROM pg_roles WHERE rolname = $1))
    AND (setdatabase = 0 OR setdatabase = (SELECT oid FROM pg_database WHERE datname = $2))
    AND name IN ('search_path', 'default_transaction_isolation')
  ORDER BY name, setrole = 0, setdatabase = 0)";

StartupParameters with_inherited_settings(StartupParameters parameters, Connection& side,
                                          const std::string& database) {
  const std::string user = parameters["user"];
  for (const Row row : side.exec(inherited_settings_sql, user, database)) {
    parameters.try_emplace(row.get<std::string>(0), row.get<std::string>(1));
  }
  if (side.exec("SELECT current_user <> $1", user).value<bool>()) {
    constexpr std::string_view own_schema = R"("$user")";
    std::string& path = parameters.try_emplace("search_path", R"("$user", public)").first->second;
    if (const std::size_t at = path.find(own_schema); at != std::string::npos) {
      path.replace(at, own_schema.size(), detail::quote_identifier(user));
    }
  }
  return parameters;
}

std::vector<std::string> settings_as_sql(StartupParameters parameters) {
  std::istringstream options{parameters["options"]};
  for (std::string word; options >> word;) {
    word.erase(0, word.starts_with("--") || word.starts_with("-c") ? 2 : 0);
    if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      parameters[word.substr(0, equals)] = word.substr(equals + 1);
    }
  }
  std::vector<std::string> settings;
  for (const auto& [name, value] : parameters) {
    if (name != "user" && name != "database" && name != "options" && name != "replication" &&
        !name.starts_with("_pq_.") && name != "application_name") {
      settings.push_back(
          fmt::format("SELECT set_config({}, {}, false)", sql_literal(name), sql_literal(value)));
    }
  }
  return settings;
}

bool may_change_schema(const Outcome& outcome) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"CREATE", "ALTER", "DROP", "TRUNCATE", "VACUUM",
                                              "CLUSTER", "REFRESH", "DO"},
      [&](std::string_view word) { return outcome.tag.starts_with(word); });
}

}  // namespace

class Recorder::Listener : public WireListener {
 public:
  Listener(Recorder& recorder, RecordedClient client)
      : recorder_(recorder), client_(std::make_shared<RecordedClient>(std::move(client))) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() override { hand_over({.client = client_, .is_farewell = true}); }

  void asking() override {
    const std::scoped_lock lock{recorder_.mutex_};
    if (!is_busy_) {
      is_busy_ = true;
      start_ = recorder_.latest_position_;
      alone_at_ = recorder_.busy_since_.empty() ? recorder_.exchanges_begun_ + 1 : 0;
      ++recorder_.exchanges_begun_;
      recorder_.busy_since_.insert(start_);
    }
  }

  void answered(int backend_pid, Exchange exchange) override {
    Observation seen{.client = client_, .exchange = std::move(exchange)};
    const std::vector<Outcome>& outcomes = seen.exchange.outcomes;
    const bool only_begins = outcomes.size() == 1 && outcomes.front().tag == "BEGIN";
    try {
      if (!outcomes.empty() && !only_begins) {
        probe(backend_pid, seen);
      }
    } catch (const Error& error) {
      recorder_.note_gap("Some locks could not be read: " + error.message(), true);
    }
    changed_schema_ = changed_schema_ || std::ranges::any_of(outcomes, may_change_schema);
    if (seen.exchange.is_idle && std::exchange(changed_schema_, false)) {
      recorder_.databases_.refresh(client_->database);
    }
    hand_over(std::move(seen));
  }

 private:
  void probe(int backend_pid, Observation& seen) {
    seen.has_locks = true;
    const Result locks =
        detail::Access::sessions(recorder_.probes_)
            .acquire(pg::no_deadline, {})
            ->run_one(detail::bind(backend_locks_sql, backend_pid), {.prepare = true});
    for (const Row row : locks) {
      seen.end = row.get<std::int64_t>(0);
      const auto mode_name = row.get<std::optional<std::string>>(1);
      if (!mode_name) {
        continue;
      }
      const TableLock mode = table_mode_named(*mode_name);
      if (const auto relation = row.get<std::optional<std::uint32_t>>(2)) {
        seen.relation_locks.emplace_back(*relation, mode);
      } else if (const auto xid = row.get<std::optional<std::uint32_t>>(3); !xid) {
        seen.advisory_locks.push_back(advisory_lock_in(row, mode));
      } else if (mode == TableLock::exclusive) {
        seen.xids.push_back(*xid);
      }
    }
    std::ranges::sort(seen.relation_locks);  // pg_locks has no order of its own
    std::ranges::sort(seen.advisory_locks, {}, &Lock::id);
  }

  void hand_over(Observation seen) {
    const std::scoped_lock lock{recorder_.mutex_};
    seen.start = start_;
    seen.was_alone = alone_at_ == recorder_.exchanges_begun_;
    if (std::exchange(is_busy_, false)) {
      recorder_.busy_since_.erase(recorder_.busy_since_.find(start_));
    }
    recorder_.latest_position_ = std::max(recorder_.latest_position_, seen.end);
    recorder_.queue_.push_back(std::move(seen));
  }

  Recorder& recorder_;
  std::shared_ptr<const RecordedClient> client_;
  bool is_busy_ = false;
  bool changed_schema_ = false;
  std::int64_t start_ = 0;
  std::uint64_t alone_at_ = 0;
};

Recorder::Recorder(const std::string& conninfo, SamplerOptions options)
    : side_(steady_conninfo(conninfo)),
      probes_(side_.conninfo(), {.size = 3}),
      wal_reader_(side_.conninfo()),
      databases_(side_.conninfo()),
      assembler_(databases_.catalog(), recording_, std::move(options)) {
  if (const auto obstacle = enable_wal_reading(wal_reader_)) {
    throw UsageError{{.message = "row locks cannot be recorded, because " + *obstacle,
                      .hint = "It takes PostgreSQL 15 or later, with its contrib modules."}};
  }
  // Opened now, in case the application takes all the connections that are left.
  const std::array spare{probes_.acquire(), probes_.acquire(), probes_.acquire()};
  read_position_ = latest_position_ = wal_reader_.exec(wal_position_sql).value<std::int64_t>();
  thread_ = std::jthread{[this](const std::stop_token& stop) { assemble_until_stopped(stop); }};
}

std::unique_ptr<WireListener> Recorder::listen_to(const StartupParameters& parameters) {
  const auto name = parameters.find(parameters.contains("database") ? "database" : "user");
  Connection side{side_.conninfo()};
  std::optional<RecordedClient> client =
      name != parameters.end() ? databases_.open(side, name->second) : std::nullopt;
  if (!client) {
    return nullptr;
  }
  client->settings = settings_as_sql(with_inherited_settings(parameters, side, name->second));
  return std::make_unique<Listener>(*this, std::move(*client));
}

void Recorder::note_gap(const std::string& sentence, bool leaves_unfinished) {
  constexpr std::size_t max_gaps = 100;
  const std::scoped_lock lock{mutex_};
  if (gaps_.size() < max_gaps) {
    gaps_.insert(sentence);
  }
  is_unfinished_ = is_unfinished_ || leaves_unfinished;
}

const Recording& Recorder::finish() {
  thread_ = {};
  assemble();
  databases_.describe(recording_.timelines);
  recording_.gaps.merge(gaps_);
  recording_.is_unfinished = recording_.is_unfinished || is_unfinished_;
  return recording_;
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
  } catch (const Error& error) {
    note_gap("Some of the WAL could not be read: " + error.message(), true);
  }
  std::erase_if(changes,
                [&](const HeapChange& change) { return !databases_.is_recorded(change.database); });
  // A function, or CREATE TABLE AS, may have made or truncated a table.
  const Catalog& catalog = databases_.catalog();
  std::set<std::uint32_t> stale;
  for (const HeapChange& change : changes) {
    if (catalog.by_file_node(change.database, change.file_node) == nullptr) {
      stale.insert(change.database);
    }
  }
  for (const Observation& seen : observations) {
    for (const auto& [oid, mode] : seen.relation_locks) {
      if (catalog.by_oid(seen.client->database, oid) == nullptr) {
        stale.insert(seen.client->database);
      }
    }
  }
  for (const std::uint32_t database : stale) {
    databases_.refresh(database);
  }
  assembler_.add(changes, std::move(observations), horizon);
}

}  // namespace unknot::tool
