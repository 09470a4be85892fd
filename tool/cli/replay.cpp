#include "replay/replay.hpp"

#include <iostream>

#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/experiment_server.hpp"
#include "cli/output.hpp"
#include "replay/patience.hpp"
#include "report/terminal.hpp"
#include "sql/parse_spec.hpp"

namespace unknot::tool {
namespace {

class ReplayCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "replay",
            .summary = "Run an isolationtester spec, and print what isolationtester prints",
            .example = "unknot replay deadlock.spec",
            .flags = {
                {"FILE", &file_, "The spec", "", true, FileUse::read},
                {"--timeout", &timeout_, "Give up on a step after this long (default 6m)", "TIME"},
            }};
  }

  int run(const CommonFlags& common) override {
    const Spec spec = load_spec(file_);
    Output output{common};
    const ExperimentServer server{common, {.settings = {{"max_prepared_transactions", "10"}}}};
    std::string transcript;
    const auto print = [&](std::string_view text) {
      if (output.is_json()) {
        transcript += text;
      } else {
        output.raw(text);
      }
    };
    ReplayOptions options{server.conninfo(), print,
                          [](std::string_view text) { std::cerr << printable(text); }};
    options.step_limit = timeout_.value_or(options.step_limit);

    bool completed = true;
    try {
      replay(spec, options);
    } catch (const ReplayStuck& stuck) {
      print_error(stuck);
      completed = false;
    }
    if (output.is_json()) {
      output.json({{"completed", completed}, {"output", transcript}});
    }
    return completed ? exit_done : exit_unfinished;
  }

 private:
  std::string file_;
  Flag::Duration timeout_;
};

}  // namespace

std::shared_ptr<Command> make_replay_command() {
  return std::make_shared<ReplayCommand>();
}

}  // namespace unknot::tool
