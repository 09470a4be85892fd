#include <array>
#include <filesystem>
#include <iostream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <unknot/session_lock.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "lock/supervision.hpp"
#include "report/terminal.hpp"
#include "server/conninfo.hpp"
#include "values/bounds.hpp"

namespace unknot::tool {
namespace {

using std::chrono::milliseconds;

/// What waiters are told about this holder. The command's arguments stay out: they may be secret.
std::string application_name(const std::string& program) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("unknot lock: pid {} on {}, {}", getppid(), host.data(),
                     std::filesystem::path{program}.filename().string());
}

class LockCommand : public Command {
 public:
  Usage usage() override {
    return {
        .name = "lock",
        .summary = "Run a command while holding named locks: flock(1) across machines",
        .example = "unknot lock -d shop --nowait nightly-report -- ./report.sh --all",
        .flags =
            {
                {"NAME", &names_, "The locks' names, then -- and the command", "", true},
                {"-x,-e,--exclusive", &exclusive_, "Exclude all other holders (the default)"},
                {"-s,--shared", &shared_, "Exclude only exclusive holders"},
                {"-n,--nb,--nonblock,--nowait", &nowait_, "Give up at once if a lock is busy"},
                {"-w,--wait,--timeout", &timeout_, "Give up after this long", "TIME"},
                {"-E,--conflict-exit-code", &conflict_status_, "The status on giving up", "STATUS"},
                {"--fencing-token", &options_.fencing,
                 "Export UNKNOT_FENCING_TOKEN, which grows with each grant (needs migrate)"},
                {"--kill-after", &kill_after_,
                 "From SIGTERM to SIGKILL, if the lock is lost (default 2s)", "TIME"},
                {"--silence-limit", &silence_limit_,
                 "The server frees a silent holder's lock after this long (default 10s)", "TIME"},
                {"--order", &order_file_, "Take several locks in this file's order", "FILE", false,
                 FileUse::read},
                {"--pooler-keeps-sessions", &options_.pooler_keeps_sessions,
                 "The pooler in the path is in session mode"},
            },
        .command_to_run = &command_};
  }

  int run(const CommonFlags& common) override {
    settle_options();
    if (const std::optional<int> holder_status = split_off_holder()) {
      return *holder_status;
    }
    Output output{common};
    Pool pool{with_settings(common.conninfo(),
                            {{"fallback_application_name", application_name(command_.front())}}),
              {.lock_order = order_file_ ? LockOrder::from_file(*order_file_) : LockOrder{}}};
    try {
      const SessionLock lock{pool, names_, options_};
      return run_command(lock, output);
    } catch (const LockNotAvailable& busy) {
      return give_up(busy, output);
    } catch (const LockTimeout& busy) {
      return give_up(busy, output);
    } catch (const LaunchError& error) {
      throw UsageError{{.message = error.what(), .hint = "Check the command after --."}};
    }
  }

 private:
  void settle_options() {
    detail::require_count("--conflict-exit-code", static_cast<std::uint64_t>(conflict_status_), 0,
                          255, {});
    if (exclusive_ && shared_) {
      throw UsageError{{.message = "--exclusive and --shared contradict each other: give one"}};
    }
    if (nowait_ && timeout_) {
      throw UsageError{{.message = "--nowait and --timeout contradict each other: give one"}};
    }
    if (nowait_ || timeout_ == milliseconds{0}) {
      options_.wait = Wait::nowait();
    } else if (timeout_) {
      options_.wait = Wait::at_most(*timeout_);
    }
    options_.mode = shared_ ? AdvisoryLock::shared : AdvisoryLock::exclusive;
    options_.silence_limit = silence_limit_.value_or(options_.silence_limit);
    detail::require_duration("--silence-limit", options_.silence_limit, milliseconds{1000}, {});
    options_.on_wait = [this](const std::vector<LockHolder>& holders) { announce(holders); };
  }

  void announce(const std::vector<LockHolder>& holders) {
    std::string text;
    for (const LockHolder& holder : holders) {
      text += fmt::format("unknot: waiting: {}\n", holder.to_string());
    }
    if (text != std::exchange(announced_, text)) {
      std::cerr << printable(text);
    }
  }

  int run_command(const SessionLock& lock, Output& output) const {
    ProcessOptions command{.command = command_};
    nlohmann::ordered_json token;
    if (options_.fencing) {
      token = lock.fencing_token();
      command.environment["UNKNOT_FENCING_TOKEN"] = std::to_string(lock.fencing_token());
    }
    const std::optional<int> status =
        run_while_held(command, lock.lost(), kill_after_.value_or(milliseconds{2000}));
    if (!status) {
      print_error(ConnectionLost{
          {.message = "the lock was lost with its connection, so the command was stopped",
           .hint = "Another holder may have started. Check the command's work before rerunning."}});
    }
    return report(output, status ? "ran" : "lost", status.value_or(exit_unfinished), token);
  }

  int give_up(const Error& busy, Output& output) const {
    print_error(busy);
    return report(output, "busy", conflict_status_, nullptr);
  }

  static int report(Output& output, std::string_view outcome, int status,
                    const nlohmann::ordered_json& token) {
    if (output.is_json()) {
      output.json({{"outcome", outcome}, {"exit_status", status}, {"fencing_token", token}});
    }
    return status;
  }

  std::vector<std::string> names_;
  std::vector<std::string> command_;
  bool exclusive_ = false;
  bool shared_ = false;
  bool nowait_ = false;
  Flag::Duration timeout_;
  Flag::Duration kill_after_;
  Flag::Duration silence_limit_;
  int conflict_status_ = exit_finding;
  std::optional<std::string> order_file_;
  SessionLockOptions options_;
  std::string announced_;
};

}  // namespace

std::shared_ptr<Command> make_lock_command() {
  return std::make_shared<LockCommand>();
}

}  // namespace unknot::tool
