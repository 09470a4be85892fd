#include <filesystem>

#include <fmt/core.h>

#include "capture/capture.hpp"
#include "capture/preloads.hpp"
#include "cli/analysis_flags.hpp"
#include "cli/commands.hpp"
#include "cli/experiment_server.hpp"
#include "cli/suite_flags.hpp"
#include "pg/prisma_url.hpp"
#include "recording/file.hpp"
#include "system/files.hpp"

namespace unknot::tool {
namespace {

std::vector<std::filesystem::path> real_paths(std::string_view flag,
                                              const std::vector<std::string>& names) {
  std::vector<std::filesystem::path> paths;
  for (const std::string& name : names) {
    std::error_code error;
    paths.push_back(std::filesystem::canonical(name, error));
    if (error) {
      throw UsageError{{.message = fmt::format("{} {}: {}", flag, name, error.message()),
                        .hint = "Give a path that exists, from the working directory."}};
    }
  }
  return paths;
}

class RecordCommand : public Command {
 public:
  Usage usage() override {
    std::vector<Flag> flags{
        {"--listen", &listen_, "Serve on this port or HOST:PORT; with no command, until Ctrl-C",
         "ADDRESS"},
        {"--save-recording", &save_recording_, "Write the recording here, for unknot analyze",
         "FILE", false, FileUse::written},
        {"--code", &code_,
         "Count this folder as your own code, though it is a package's; repeatable", "DIRECTORY"},
        {"--library", &libraries_, "Do not count this file or folder as your own code; repeatable",
         "PATH"},
        {"--no-preload", &no_preload_,
         "Load nothing into the command; only tags give source lines"}};
    std::ranges::move(suite_.flags(), std::back_inserter(flags));
    return {
        .name = "record",
        .summary = "Watch an ordinary run of an application, and find the deadlocks it can have",
        .example = "unknot record -- npm test",
        .flags = analysis_.flags_after(flags),
        .formats = finding_formats(),
        .command_to_run = &command_,
        .needs_command = false,
        .reads_config = true};
  }

  int run(const CommonFlags& common) override {
    if (command_.empty() && !listen_) {
      throw UsageError{{.message = "record needs a command to run, after --, or else --listen",
                        .hint = "For example: unknot record -- npm test"}};
    }
    analysis_.settle();
    suite_.settle(common);
    const SocketAddress address = SocketAddress::parse(listen_.value_or("0"));
    const auto code = real_paths("--code", code_);
    SourceFiles sources{real_paths("--library", libraries_)};
    require_place_to_save();
    Output output{common};
    const ExperimentServer server{common,
                                  {.settings = {{"max_prepared_transactions", "10"}},
                                   .admit_every_role = true,
                                   .locale = suite_.locale()}};
    const std::string conninfo = unencrypted(server.conninfo());

    // A document on standard output must have it to itself.
    const bool keeps_output = common.format != "text" && common.output.value_or("-") == "-";
    CaptureOptions options{suite_.furnish(conninfo), address, command_,
                           keeps_output ? STDERR_FILENO : -1,
                           pg::prisma_query_of(server.conninfo())};
    suite_.fill_in(options);
    std::optional<Preloads> preloads;
    if (!no_preload_ && !command_.empty()) {
      options.preloads = &preloads.emplace(code);
    }
    Notes notes{preloads ? preloads->open_notes() : FileDescriptor{}, std::move(sources)};
    Recorder recorder{conninfo, notes, [&](const RecordedHang& hang) { analysis_.warn_of(hang); }};
    const int status = capture(recorder, options);
    Recording recording = recorder.finish();
    recording.command_status = status;
    recording.locale = suite_.locale();
    const bool was_saved = save(recorder, recording);
    const int own = analysis_.report(recording, recorder.side_conninfo(),
                                     recorder.databases().copies(), common, output);
    if (status != 0) {
      return status;
    }
    return own == exit_done && !was_saved ? exit_unfinished : own;
  }

 private:
  /// Better to learn that before the suite has run.
  void require_place_to_save() const {
    const std::filesystem::path folder =
        std::filesystem::absolute(save_recording_.value_or("any")).parent_path();
    if (save_recording_ && access(folder.c_str(), W_OK) != 0) {
      throw UsageError{
          {.message = "cannot write a recording in " + folder.string(),
           .hint = "Give --save-recording a file in a directory that you can write to."}};
    }
  }

  /// A file that cannot be written must not cost the report.
  bool save(Recorder& recorder, Recording& recording) const {
    try {
      if (save_recording_) {
        recorder.databases().add_dumps(recording);
        save_recording(recording, *save_recording_);
      }
      return true;
    } catch (const std::exception& error) {
      print_error(error);
      return false;
    }
  }

  AnalysisFlags analysis_;
  SuiteFlags suite_;
  std::vector<std::string> code_;
  std::vector<std::string> libraries_;
  bool no_preload_ = false;
  std::vector<std::string> command_;
  std::optional<std::string> listen_;
  std::optional<std::string> save_recording_;
};

}  // namespace

std::shared_ptr<Command> make_record_command() {
  return std::make_shared<RecordCommand>();
}

}  // namespace unknot::tool
