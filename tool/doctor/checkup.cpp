#include "doctor/checkup.hpp"

#include <fmt/core.h>

#include "doctor/settings.hpp"
#include "pg/session.hpp"
#include "schema/additions.hpp"
#include "schema/versions.hpp"

namespace unknot::tool {
namespace {

using Status = Checkup::Status;

constexpr int oldest_version = 14;
constexpr int oldest_version_with_footprints = 15;
constexpr std::chrono::seconds longest_question{10};

// Tables are found by OID, since a name in a schema that the role may not use is an error.
constexpr std::string_view missing_grants_sql = R"(
  SELECT format('GRANT USAGE ON SCHEMA unknot TO %I;', current_user)
  WHERE NOT has_schema_privilege('unknot', 'USAGE')
  UNION ALL
  SELECT format('GRANT EXECUTE ON FUNCTION %s TO %I;', oid::regprocedure, current_user)
  FROM pg_proc WHERE pronamespace = 'unknot'::regnamespace AND proname IN ('fail', 'enqueue')
                 AND NOT has_function_privilege(oid, 'EXECUTE')
  UNION ALL
  SELECT format('GRANT %s ON unknot.%I TO %I;', string_agg(privilege, ', '), name, current_user)
  FROM (VALUES ('migrations', 'SELECT'), ('transfers', 'SELECT INSERT'), ('fencing', 'SELECT UPDATE'),
               ('counters', 'SELECT INSERT UPDATE'), ('idempotency_keys', 'SELECT INSERT UPDATE DELETE'),
               ('jobs', 'SELECT INSERT UPDATE DELETE'), ('job_turns', 'SELECT INSERT UPDATE DELETE'),
               ('limits', 'SELECT INSERT UPDATE DELETE'), ('limit_clocks', 'SELECT INSERT UPDATE DELETE'),
               ('schedules', 'SELECT INSERT UPDATE DELETE'))
         AS needed(name, privileges)
  JOIN pg_class ON relname = name AND relnamespace = 'unknot'::regnamespace,
  unnest(string_to_array(privileges, ' ')) AS privilege
  WHERE NOT has_table_privilege(pg_class.oid, privilege) GROUP BY name)";

class Examination {
 public:
  explicit Examination(const std::string& conninfo) : session_(conninfo, {}) {}

  std::vector<Checkup> run() {
    ServerSettings settings;
    for (const Row row : ask("SELECT name, setting FROM pg_catalog.pg_settings")) {
      settings[row.get<std::string>(0)] = row.get<std::string>(1);
    }
    std::vector<Checkup> all{version(settings), pooler(), schema(), rights(), statistics()};
    // This scope overrides every other.
    const auto role =
        value<std::string>("format('%I IN DATABASE %I', current_user, current_database())");
    std::ranges::move(examine_settings(settings, role), std::back_inserter(all));
    return all;
  }

 private:
  Result ask(std::string_view sql) {
    return session_.run_one({.text = std::string{sql}},
                            {.deadline = pg::Clock::now() + longest_question});
  }

  template <class Value>
  Value value(const std::string& expression) {
    return ask("SELECT " + expression).value<Value>();
  }

  static Checkup version(const ServerSettings& settings) {
    const int major = std::stoi(settings.at("server_version_num")) / 10'000;
    const std::string finding = "PostgreSQL " + settings.at("server_version") + '.';
    if (major < oldest_version) {
      return {"version", Status::change, finding,
              fmt::format("Upgrade: unknot needs {} or later.", oldest_version)};
    }
    if (major < oldest_version_with_footprints) {
      return {"version", Status::note, finding,
              "`unknot record`, and `unknot check` inside single statements, need 15 or later."};
    }
    return {"version", Status::ok, finding};
  }

  [[nodiscard]] Checkup pooler() const {
    if (session_.backend()) {
      return {"pooler", Status::ok, "The connection is direct."};
    }
    return {"pooler", Status::note, "A connection pooler such as PgBouncer is in the path.",
            "Transactions, transfers and the queue work, with no prepared statements and with "
            "workers that poll. Session locks and `unknot lock` need a direct connection."};
  }

  Checkup schema() {
    if (!value<bool>("EXISTS (SELECT FROM pg_catalog.pg_tables "
                     "WHERE schemaname = 'unknot' AND tablename = 'migrations')")) {
      return {"schema", Status::note, "unknot's tables are not in this database.",
              "Run `unknot migrate` to use transfers, counters, idempotency keys, fencing tokens "
              "or the queue."};
    }
    if (!value<bool>("has_schema_privilege('unknot', 'USAGE')") ||
        !value<bool>("has_table_privilege('unknot.migrations', 'SELECT')")) {
      return {"schema", Status::note, "This role may not read the version of unknot's tables."};
    }
    int found = value<int>("coalesce(max(version), 0) FROM unknot.migrations");
    const int newest = detail::schema_additions().back().version;
    if (found > std::ssize(detail::schema_versions())) {
      return {
          "schema", Status::change,
          fmt::format("unknot's tables are at version {}, which this release cannot use.", found),
          "Upgrade unknot."};
    }
    if (found == std::ssize(detail::schema_versions()) &&
        value<bool>("to_regclass('unknot.additions') IS NOT NULL")) {
      found = std::max(found, value<int>("coalesce(max(version), 0) FROM unknot.additions "
                                         "WHERE finished_at IS NOT NULL"));
    }
    const std::string finding = fmt::format("unknot's tables are at version {}", found);
    if (found >= newest) {
      return {"schema", Status::ok, finding + '.'};
    }
    return {"schema", Status::change, fmt::format("{}, and this release has {}.", finding, newest),
            "Run `unknot migrate`."};
  }

  Checkup rights() {
    if (!value<bool>("to_regnamespace('unknot') IS NOT NULL")) {
      return value<bool>("has_database_privilege(current_database(), 'CREATE')")
                 ? Checkup{"rights", Status::ok, "This role may run `unknot migrate`."}
                 : Checkup{"rights", Status::note, "This role may not create unknot's tables.",
                           "Run `unknot migrate` as the database's owner."};
    }
    const std::vector<std::string> grants = ask(missing_grants_sql).column<std::string>();
    if (grants.empty()) {
      return {"rights", Status::ok, "This role may use all of unknot's tables."};
    }
    return {"rights", Status::change, "This role lacks rights on unknot's tables.",
            "Grant those for the parts that you use.", grants};
  }

  Checkup statistics() {
    if (value<bool>("pg_has_role('pg_read_all_stats', 'USAGE')")) {
      return {"statistics", Status::ok, "`unknot watch` sees every session's query."};
    }
    return {"statistics", Status::note, "`unknot watch` cannot see other roles' queries.",
            "Grant pg_read_all_stats to the role of those on call."};
  }

  pg::Session session_;
};

}  // namespace

std::vector<Checkup> examine(const std::string& conninfo) {
  pg::validate_conninfo(conninfo, {});
  return Examination{conninfo}.run();
}

}  // namespace unknot::tool
