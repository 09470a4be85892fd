#pragma once

#include <memory>

#include "cli/program.hpp"

namespace unknot::tool {

Program unknot_program();

std::shared_ptr<Command> make_analyze_command();
std::shared_ptr<Command> make_audit_command();
std::shared_ptr<Command> make_check_command();
std::shared_ptr<Command> make_demo_command();
std::shared_ptr<Command> make_doctor_command();
std::shared_ptr<Command> make_lock_command();
std::shared_ptr<Command> make_log_command();
std::shared_ptr<Command> make_migrate_command();
std::shared_ptr<Command> make_queue_add_command();
std::shared_ptr<Command> make_queue_cancel_command();
std::shared_ptr<Command> make_queue_limit_command();
std::shared_ptr<Command> make_queue_list_command();
std::shared_ptr<Command> make_queue_pause_command(bool pauses);
std::shared_ptr<Command> make_queue_retry_command();
std::shared_ptr<Command> make_queue_retry_dead_command();
std::shared_ptr<Command> make_queue_schedule_command();
std::shared_ptr<Command> make_queue_show_command();
std::shared_ptr<Command> make_queue_stats_command();
std::shared_ptr<Command> make_queue_work_command();
std::shared_ptr<Command> make_record_command();
std::shared_ptr<Command> make_replay_command();
std::shared_ptr<Command> make_statement_command();
std::shared_ptr<Command> make_transfer_command();
std::shared_ptr<Command> make_watch_command();

}  // namespace unknot::tool
