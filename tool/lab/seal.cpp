#include "lab/seal.hpp"

#include <fmt/core.h>

namespace unknot::tool {
namespace {

constexpr std::string_view seal_name = "unknot_seal";

constexpr std::string_view is_way_out_sql = R"(
  oid >= 16384 AND (probin LIKE '%dblink%' AND prosrc <> 'dblink_fdw_validator'
                    OR prosrc ~* 'copy' AND prosrc ~* $pattern${}$pattern$))";

// WHEN OTHERS does not catch assert_failure, so a handler cannot pass the refusal off as success.
constexpr std::string_view refusal_sql =
    "BEGIN RAISE assert_failure USING CONSTRAINT = '{}', MESSAGE = '{}'; END";

// `changed` has the functions to look at, or is NULL for all. Changing the catalog itself works for
// any signature, and fires no event trigger of the user's.
constexpr std::string_view close_sql = R"(
  UPDATE pg_proc
  SET prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql'), probin = NULL,
      prosrc = CASE WHEN probin IS NULL THEN $copy${copy}$copy$ ELSE $link${link}$link$ END
  WHERE (changed IS NULL OR oid = ANY (changed)) AND {is_way_out};
  UPDATE pg_foreign_data_wrapper
  SET fdwhandler = coalesce(to_regproc('unknot_probe.no_foreign_data'), 0)
  WHERE fdwhandler IS DISTINCT FROM to_regproc('unknot_probe.no_foreign_data');)";

constexpr std::string_view seal_sql = R"(
  BEGIN;
  SET LOCAL synchronous_commit = off;
  SET LOCAL search_path = pg_catalog;
  SET LOCAL session_replication_role = replica;
  DO $body$ DECLARE changed oid[]; BEGIN {close} END $body$;
  CREATE SCHEMA IF NOT EXISTS unknot_probe;
  CREATE FUNCTION unknot_probe.no_foreign_data() RETURNS void LANGUAGE plpgsql
    AS $body${foreign}$body$;
  DO $body$ DECLARE changed oid[] := '{{}}'; BEGIN {close} END $body$;
  CREATE FUNCTION unknot_probe.seal() RETURNS event_trigger LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog AS $body$
  DECLARE changed oid[];
  BEGIN
    IF tg_tag NOT LIKE '% EXTENSION' THEN
      changed := ARRAY(SELECT objid FROM pg_event_trigger_ddl_commands());
    END IF;
    {close}
  END $body$;
  CREATE EVENT TRIGGER unknot_probe_seal ON ddl_command_end
    WHEN TAG IN ('CREATE EXTENSION', 'ALTER EXTENSION', 'CREATE FUNCTION', 'CREATE PROCEDURE',
                 'CREATE FOREIGN DATA WRAPPER', 'ALTER FOREIGN DATA WRAPPER')
    EXECUTE FUNCTION unknot_probe.seal();
  ALTER EVENT TRIGGER unknot_probe_seal ENABLE ALWAYS;
  COMMIT)";

constexpr std::string_view seal_state_sql = R"(
  SELECT EXISTS (SELECT FROM pg_catalog.pg_event_trigger WHERE evtname = 'unknot_probe_seal'),
         pg_catalog.current_setting('is_superuser')::boolean)";

constexpr std::string_view any_way_out_sql = R"(
  SELECT EXISTS (SELECT FROM pg_catalog.pg_foreign_server)
      OR EXISTS (SELECT FROM pg_catalog.pg_proc WHERE {}))";

std::string refusal(std::string_view reason) {
  return fmt::format(refusal_sql, seal_name, reason);
}

UsageError cannot_seal() {
  return UsageError{
      {.message = "the schema has a foreign server, dblink or COPY ... PROGRAM, which could reach "
                  "outside the scratch database, and only a superuser can turn those off",
       .hint = "Connect as a superuser, or leave out -d and give --schema for a private server."}};
}

}  // namespace

bool seal_database(Connection& connection) {
  const auto [is_sealed, is_superuser] = connection.exec(seal_state_sql).row().as<bool, bool>();
  if (is_sealed) {
    return true;
  }
  const std::string is_way_out = fmt::format(is_way_out_sql, copy_to_host_pattern);
  if (!is_superuser) {
    if (connection.exec(fmt::format(any_way_out_sql, is_way_out)).value<bool>()) {
      throw cannot_seal();
    }
    return false;
  }
  const std::string close = fmt::format(
      close_sql, fmt::arg("is_way_out", is_way_out), fmt::arg("copy", refusal(copy_to_host_reason)),
      fmt::arg("link", refusal("it reaches outside its database, through dblink")));
  connection.exec_script(fmt::format(
      seal_sql, fmt::arg("close", close),
      fmt::arg("foreign", refusal("it reaches outside its database, through a foreign table"))));
  return true;
}

void require_no_way_out(const std::string& sql) {
  if (has_copy_to_host(sql) || defines_a_way_out(sql)) {
    throw cannot_seal();
  }
}

bool is_stopped_by_seal(const Error::Fields& error) {
  return error.constraint == seal_name;
}

}  // namespace unknot::tool
