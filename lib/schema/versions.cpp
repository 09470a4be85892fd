// A released version is never edited. Those after these three are in additions.cpp.
#include "schema/versions.hpp"

#include "schema/queue_tables.hpp"

namespace unknot::detail {
namespace {

constexpr std::string_view create_migrations = R"(
  CREATE TABLE unknot.migrations (
    version    integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
  ))";

constexpr std::string_view create_idempotency_keys = R"(
  CREATE TABLE unknot.idempotency_keys (
    key         text COLLATE "C" PRIMARY KEY,
    fingerprint bytea NOT NULL,
    result      bytea,
    writer      bigint NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now()
  ))";

constexpr std::string_view index_idempotency_keys =
    "CREATE INDEX idempotency_keys_by_age ON unknot.idempotency_keys (created_at)";

constexpr std::string_view create_transfers = R"(
  CREATE TABLE unknot.transfers (
    position       bigint GENERATED ALWAYS AS IDENTITY,
    writer         bigint NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT now(),
    id             text COLLATE "C" CONSTRAINT transfers_id_is_unique PRIMARY KEY,
    account_table  text NOT NULL,
    key_column     text NOT NULL,
    balance_column text NOT NULL,
    from_account   text NOT NULL,
    to_account     text NOT NULL,
    amount         numeric NOT NULL
  ))";

// Plain SQL cannot raise an error, and only an error stops a COMMIT that is already on its way.
constexpr std::string_view create_fail = R"(
  CREATE FUNCTION unknot.fail(message text) RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN
    RAISE EXCEPTION USING MESSAGE = message, ERRCODE = 'integrity_constraint_violation';
  END $$)";

constexpr std::string_view create_counters = R"(
  CREATE TABLE unknot.counters (
    name        text COLLATE "C" PRIMARY KEY,
    last_number bigint NOT NULL
  ))";

// A row and not a sequence, whose last values a crash can issue again.
constexpr std::string_view create_fencing = R"(
  CREATE TABLE unknot.fencing (
    only_row   boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    last_token bigint NOT NULL
  ))";

constexpr std::string_view start_fencing = "INSERT INTO unknot.fencing (last_token) VALUES (0)";

}  // namespace

const std::vector<std::vector<std::string_view>>& schema_versions() {
  static const std::vector<std::vector<std::string_view>> versions{
      {create_migrations, create_idempotency_keys, index_idempotency_keys, create_transfers,
       create_fail},
      {create_counters, create_fencing, start_fencing},
      queue_tables(),
  };
  return versions;
}

}  // namespace unknot::detail
