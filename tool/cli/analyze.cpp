#include "cli/analysis_flags.hpp"
#include "cli/commands.hpp"
#include "cli/experiment_server.hpp"
#include "cli/saved_recordings.hpp"
#include "lab/stepper.hpp"

namespace unknot::tool {
namespace {

class AnalyzeCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "analyze",
            .summary = "Find the deadlocks in saved recordings, without the application",
            .example = "unknot analyze shard-1.recording shard-2.recording",
            .flags = analysis_.flags_after(
                {{"files", &files_,
                  "Recordings from unknot record --save-recording, which are analysed as one",
                  "FILE", true, FileUse::read}}),
            .formats = finding_formats(),
            .reads_config = true};
  }

  int run(const CommonFlags& common) override {
    analysis_.settle();
    Recording recording = load_recordings(files_);
    Output output{common};
    const ExperimentServer server{common, {.locale = recording.locale}};
    require_no_pooler(server.conninfo());
    if (!common.dbname) {
      create_roles(server.conninfo(), recording.roles);
    }
    return analysis_.report(recording, server.conninfo(), {}, common, output);
  }

 private:
  AnalysisFlags analysis_;
  std::vector<std::string> files_;
};

}  // namespace

std::shared_ptr<Command> make_analyze_command() {
  return std::make_shared<AnalyzeCommand>();
}

}  // namespace unknot::tool
