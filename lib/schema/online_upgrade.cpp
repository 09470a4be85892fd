#include "schema/online_upgrade.hpp"

#include <optional>
#include <thread>

#include <fmt/core.h>

#include <unknot/transact.hpp>

#include "access.hpp"
#include "pg/session_pool.hpp"

namespace unknot::detail {
namespace {

// Roles that were granted their rights before this table was there call migrate() too.
constexpr std::string_view create_additions = R"(
  CREATE TABLE unknot.additions (
    version     integer PRIMARY KEY,
    applied_at  timestamptz NOT NULL DEFAULT now(),
    claimed_at  timestamptz,
    finished_at timestamptz
  );
  GRANT SELECT ON unknot.additions TO PUBLIC)";

constexpr std::string_view has_additions_sql = R"(
  SELECT EXISTS (SELECT FROM pg_catalog.pg_tables
                 WHERE schemaname = 'unknot' AND tablename = 'additions'))";

// Whatever the default privileges: they run with their caller's rights, and so give none.
constexpr std::string_view grant_new_functions = R"(
  DO $$
  DECLARE
    made regprocedure;
  BEGIN
    FOR made IN SELECT oid FROM pg_catalog.pg_proc WHERE pronamespace = 'unknot'::regnamespace
                AND xmin = pg_current_xact_id()::xid LOOP
      EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', made);
    END LOOP;
  END $$)";

// Two concurrent builds on one table deadlock, and so does a build with a session that queues for a
// lock of the builder's. So a builder is known by its lock on the table, which lasts exactly as
// long as the build, and the claim covers the moment before. Autovacuum, with no user, gives way.
constexpr std::string_view claim_upgrade_sql = R"(
  UPDATE unknot.additions SET claimed_at = clock_timestamp()
  WHERE version = $1 AND (claimed_at IS NULL OR clock_timestamp() - claimed_at NOT BETWEEN '0' AND '2 s')
    AND NOT EXISTS (
      SELECT FROM pg_catalog.pg_locks JOIN pg_catalog.pg_stat_activity USING (pid)
      WHERE relation = $2::text::regclass AND mode = 'ShareUpdateExclusiveLock'
        AND database = datid AND datname = current_database() AND usename IS NOT NULL)
  RETURNING claimed_at)";

constexpr std::string_view index_is_valid_sql = R"(
  SELECT indisvalid FROM pg_catalog.pg_index JOIN pg_catalog.pg_class ON oid = indexrelid
  WHERE relname = $1 AND relnamespace = 'unknot'::regnamespace)";

// A role that may not build the indexes can work without them.
constexpr std::string_view nothing_to_do_sql = R"(
  SELECT finished_at IS NOT NULL OR NOT has_table_privilege('unknot.additions', 'UPDATE')
  FROM unknot.additions WHERE version = $1)";

constexpr std::string_view finish_sql =
    "UPDATE unknot.additions SET finished_at = now() WHERE version = $1";

constexpr std::int64_t bytes_indexed_at_once = 256'000;

std::string create_index_sql(const Addition& addition, const AddedIndex& index,
                             std::string_view manner) {
  return fmt::format("CREATE {} INDEX {} {} ON {} {}", index.is_unique ? "UNIQUE" : "", manner,
                     index.name, addition.table, index.definition);
}

/// The protocol takes one statement at a time, and EXECUTE any number.
void run_script(Transaction& tx, std::string_view script, std::source_location where) {
  tx.exec({fmt::format("DO $run$ BEGIN EXECUTE $script${}$script$; END $run$", script), where});
}

/// Returns false if there are indexes left to build.
bool run_scripts(Transaction& tx, const Addition& addition, std::source_location where) {
  tx.exec({migration_lock_sql, where});
  if (!tx.exec({has_additions_sql, where}).value<bool>()) {
    run_script(tx, create_additions, where);
  }
  const Result begun = tx.exec({nothing_to_do_sql, where}, addition.version);
  if (!begun.empty()) {
    return begun.value<bool>();
  }

  // The weak lock stops no work, so it can wait until autovacuum gives way. Everybody queues behind
  // a request for the strong one, so that is soon withdrawn and tried again.
  tx.exec({fmt::format("LOCK {} IN SHARE UPDATE EXCLUSIVE MODE", addition.table), where});
  tx.exec({"SET LOCAL lock_timeout = '100ms'", where});
  for (const std::string_view script : addition.scripts) {
    run_script(tx, script, where);
  }
  tx.exec({grant_new_functions, where});
  tx.exec({"INSERT INTO unknot.additions (version) VALUES ($1)", where}, addition.version);

  const Sql size_sql{"SELECT pg_catalog.pg_relation_size($1::text::regclass)", where};
  if (tx.exec(size_sql, addition.table).value<std::int64_t>() > bytes_indexed_at_once) {
    return false;
  }
  for (const AddedIndex& index : addition.indexes) {
    tx.exec({create_index_sql(addition, index, ""), where});
  }
  tx.exec({finish_sql, where}, addition.version);
  return true;
}

/// An interrupted build leaves an invalid index, which has to go first.
std::optional<std::string> next_index_step(Transaction& tx, const Addition& addition,
                                           std::source_location where) {
  for (const AddedIndex& index : addition.indexes) {
    const Result is_valid = tx.exec({index_is_valid_sql, where}, index.name);
    if (is_valid.empty()) {
      return create_index_sql(addition, index, "CONCURRENTLY");
    }
    if (!is_valid.value<bool>()) {
      return fmt::format("DROP INDEX CONCURRENTLY unknot.{}", index.name);
    }
  }
  return std::nullopt;
}

/// A build takes as long as it takes. Behind a pooler a SET would reach other clients, so there the
/// role's own timeouts hold.
void run_unhurried(Pool& pool, const std::string& sql, std::source_location where) {
  pg::Session session{Access::sessions(pool).conninfo(), where};
  if (session.backend()) {
    session.run_script({"SET statement_timeout = 0; SET lock_timeout = 0", where});
  }
  session.run_script({sql, where});
}

void build_indexes(Pool& pool, const Addition& addition, const TransactOptions& options,
                   std::source_location where) {
  while (true) {
    std::vector<Timestamp> claim;
    const auto find_step = [&](Transaction& tx) {
      claim =
          tx.exec({claim_upgrade_sql, where}, addition.version, addition.table).column<Timestamp>();
      std::optional<std::string> step = next_index_step(tx, addition, where);
      if (!step) {
        tx.exec({finish_sql, where}, addition.version);
      }
      return step;
    };
    const std::optional<std::string> step = transact(pool, options, find_step, where);
    if (!step) {
      return;
    }
    if (claim.empty()) {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
      continue;
    }
    try {
      run_unhurried(pool, *step, where);
    } catch (const Deadlock&) {
      continue;  // with a builder that was slow to start
    }
    pool.acquire(where).exec(
        {"UPDATE unknot.additions SET claimed_at = NULL WHERE claimed_at = $1", where},
        claim.front());
  }
}

}  // namespace

void upgrade_online(Pool& pool, const Addition& addition, std::source_location where) {
  const TransactOptions options{.name = "migrate",
                                .isolation = Isolation::read_committed,
                                .max_attempts = 60,
                                .retry_busy_locks = true,
                                .first_backoff = std::chrono::milliseconds{100}};
  bool is_finished = false;
  try {
    is_finished = transact(
        pool, options, [&](Transaction& tx) { return run_scripts(tx, addition, where); }, where);
  } catch (const LockTimeout& error) {
    Error::Fields fields = error.fields();
    fields.message = fmt::format("a transaction kept {} in use for too long", addition.table);
    fields.hint = "End it, and migrate again. Nothing was lost.";
    throw LockTimeout{fields};
  }
  if (!is_finished) {
    build_indexes(pool, addition, options, where);
  }
}

}  // namespace unknot::detail
