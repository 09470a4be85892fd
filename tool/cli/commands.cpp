#include "cli/commands.hpp"

namespace unknot::tool {

Program unknot_program() {
  return {.name = "unknot",
          .summary = "unknot makes PostgreSQL locking safe.",
          .commands =
              {
                  make_analyze_command(),
                  make_audit_command(),
                  make_check_command(),
                  make_demo_command(),
                  make_doctor_command(),
                  make_lock_command(),
                  make_log_command(),
                  make_migrate_command(),
                  make_queue_add_command(),
                  make_queue_cancel_command(),
                  make_queue_limit_command(),
                  make_queue_list_command(),
                  make_queue_pause_command(true),
                  make_queue_pause_command(false),
                  make_queue_retry_command(),
                  make_queue_retry_dead_command(),
                  make_queue_schedule_command(),
                  make_queue_show_command(),
                  make_queue_stats_command(),
                  make_queue_work_command(),
                  make_record_command(),
                  make_replay_command(),
                  make_statement_command(),
                  make_transfer_command(),
                  make_watch_command(),
              },
          .groups = {{"queue", "Add, run and manage the jobs of a queue"}}};
}

}  // namespace unknot::tool
