#include <cstdlib>
#include <ctime>
#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <unknot/error.hpp>

#include "cli/commands.hpp"
#include "cli/experiment_server.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/saved_recordings.hpp"
#include "log/matching.hpp"
#include "log/summarise.hpp"
#include "report/log_report.hpp"

namespace unknot::tool {
namespace {

/// The C library takes a name that it does not know for UTC.
void take_on_time_zone(const std::string& zone) {
  if (std::error_code absent;
      !std::filesystem::is_regular_file("/usr/share/zoneinfo/" + zone, absent)) {
    throw UsageError{{.message = fmt::format("there is no time zone \"{}\"", zone),
                      .hint = "Use a name such as America/Chicago."}};
  }
  setenv("TZ", zone.c_str(), 1);
  tzset();
}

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
                 "Logs or exports, compressed or not, or folders; by default standard input", "",
                 false, FileUse::read},
                {"--since", &since_, "From this time ('2026-03-01 22:30') or age (12h)", "TIME"},
                {"--until", &until_, "Up to this time or age", "TIME"},
                {"--encoding", &encoding_, "If it is not UTF-8, such as UTF-16", "NAME"},
                {"--time-zone", &time_zone_, "The server's, if its abbreviation is ambiguous",
                 "ZONE"},
                {"--recording", &recordings_, "Match the deadlocks to this recording's findings",
                 "FILE", false, FileUse::read},
                {"--save", &save_, "Write a spec that reproduces each of those", "FOLDER"},
            },
        .formats = {"text", "json", "dot", "html"}};
  }

  int run(const CommonFlags& common) override {
    if (files_.empty() && isatty(STDIN_FILENO) != 0) {
      throw UsageError{
          {.message = "no log was given",
           .hint = "Name a file or a folder, or - to paste an error and press Ctrl-D."}};
    }
    if (save_ && recordings_.empty()) {
      throw UsageError{{.message = "--save needs --recording",
                        .hint = "A log alone lacks the statements that took the locks."}};
    }
    if (time_zone_) {
      take_on_time_zone(*time_zone_);
    }
    const Recording recording = load_recordings(recordings_);
    Output output{common};
    LogSummary summary = read_logs(common);
    if (!recordings_.empty() && !summary.deadlocks.empty()) {
      match_recording(recording, summary);
    }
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
         .on_progress = std::bind_front(&Progress::show_bytes, &progress),
         .encoding = encoding_,
         .is_in_local_zone = time_zone_.has_value()});
  }

  /// Always on a private server, since -d names the one that wrote the log.
  void match_recording(const Recording& recording, LogSummary& summary) const {
    const ExperimentServer server{{}, {.locale = recording.locale}};
    create_roles(server.conninfo(), recording.roles);
    Progress progress;
    const Analysis analysis = analyse(
        recording, {.server = server.conninfo(),
                    .wants_reproductions = save_.has_value(),
                    .on_progress = [&](const std::string& stage) { progress.show(stage); }});
    logs::match_findings(summary, analysis.result.findings);
    for (DeadlockGroup& group : summary.deadlocks) {
      if (group.finding && save_) {
        group.finding->saved_as = save_reproduction(analysis, group.finding->id, *save_);
      }
    }
    if (!analysis.result.gaps.empty()) {
      summary.notes.emplace_back("The recording was not analysed in full: see `unknot analyze`.");
    }
  }

  std::vector<std::string> files_;
  std::optional<std::string> since_;
  std::optional<std::string> until_;
  std::optional<std::string> encoding_;
  std::optional<std::string> time_zone_;
  std::vector<std::string> recordings_;
  std::optional<std::string> save_;
};

}  // namespace

std::shared_ptr<Command> make_log_command() {
  return std::make_shared<LogCommand>();
}

}  // namespace unknot::tool
