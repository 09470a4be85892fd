#include <nlohmann/json.hpp>
#include <unistd.h>

#include <unknot/error.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "log/summarise.hpp"
#include "report/log_report.hpp"

namespace unknot::tool {
namespace {

class LogCommand : public Command {
 public:
  Usage usage() override {
    return {
        .name = "log",
        .summary = "Group the deadlocks and rank the lock waits in a server's logs",
        .example = "unknot log --since 12h /var/log/postgresql",
        .flags =
            {
                {"FILE", &files_,
                 "Log files, gzipped or not, or folders; by default standard input", "", false,
                 FileUse::read},
                {"--since", &since_, "From this time ('2026-03-01 22:30') or age (12h)", "TIME"},
                {"--until", &until_, "Up to this time or age", "TIME"},
            },
        .formats = {"text", "json", "dot", "html"}};
  }

  int run(const CommonFlags& common) override {
    if (files_.empty() && isatty(STDIN_FILENO) != 0) {
      throw UsageError{
          {.message = "no log was given",
           .hint = "Name a file or a folder, or - to paste an error and press Ctrl-D."}};
    }
    Output output{common};
    const LogSummary summary = read_logs(common);
    if (common.format == "text") {
      output.formatted(log_as_text(summary, output.wants_colour()));
    } else if (common.format == "json") {
      output.json(log_as_json(summary));
    } else {
      output.formatted(common.format == "dot" ? log_as_dot(summary) : log_as_html(summary));
    }
    if (!summary.is_complete) {
      return exit_unfinished;
    }
    return summary.totals.deadlocks > 0 ? exit_finding : exit_done;
  }

 private:
  [[nodiscard]] LogSummary read_logs(const CommonFlags& common) const {
    Progress progress;
    return logs::summarise(
        files_.empty() ? std::vector<std::string>{"-"} : files_,
        {.window = {since_, until_},
         .namer = common.dbname ? logs::table_namer(*common.dbname) : logs::unnamed_table,
         .on_progress = std::bind_front(&Progress::show_bytes, &progress)});
  }

  std::vector<std::string> files_;
  std::optional<std::string> since_;
  std::optional<std::string> until_;
};

}  // namespace

std::shared_ptr<Command> make_log_command() {
  return std::make_shared<LogCommand>();
}

}  // namespace unknot::tool
