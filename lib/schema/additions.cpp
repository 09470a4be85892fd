// A released version is never edited, nor are its scripts in sql/: add the next one.
#include "schema/additions.hpp"

#include <algorithm>

#include <schema_scripts.hpp>

namespace unknot::detail {
namespace {

std::string_view script(std::string_view name) {
  return std::ranges::find(schema_scripts, name, [](const auto& file) { return file.first; })
      ->second;
}

Addition ledger() {
  // A hash makes the entries small and quick to compare. Readers check the real columns too.
  constexpr std::string_view by_sender = R"((hashtextextended(from_account COLLATE "C",
    hashtext((account_table || balance_column) COLLATE "C")), position))";
  constexpr std::string_view by_recipient = R"((hashtextextended(to_account COLLATE "C",
    hashtext((account_table || balance_column) COLLATE "C")), position))";
  return {.version = 4,
          .table = "unknot.transfers",
          .scripts = {script("ledger_journal.sql"), script("ledger_accounts.sql"),
                      script("ledger_transfer.sql")},
          .indexes = {{.name = "transfers_reverse_once",
                       .definition = "(reverses) WHERE reverses IS NOT NULL",
                       .is_unique = true},
                      {.name = "transfers_in_order", .definition = "(position)"},
                      {.name = "transfers_by_sender", .definition = by_sender},
                      {.name = "transfers_by_recipient", .definition = by_recipient}}};
}

Addition queue() {
  return {.version = 5,
          .table = "unknot.jobs",
          .scripts = {script("queue_tables.sql"), script("queue_enqueue.sql"),
                      script("queue_limits.sql"), script("queue_schedules.sql"),
                      script("queue_upkeep.sql"), script("queue_workers.sql")},
          .indexes = {{.name = "jobs_waiting_by_limit_key",
                       .definition = "(queue, limit_key, priority, run_at, id) "
                                     "WHERE limit_key IS NOT NULL AND state = 'waiting'"},
                      {.name = "jobs_running_by_limit_key",
                       .definition = "(queue, limit_key) "
                                     "WHERE limit_key IS NOT NULL AND state = 'running'"}}};
}

}  // namespace

const std::vector<Addition>& schema_additions() {
  static const std::vector<Addition> additions{ledger(), queue()};
  return additions;
}

}  // namespace unknot::detail
