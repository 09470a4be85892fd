#include <algorithm>
#include <filesystem>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/experiment_server.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "pg/prisma_url.hpp"
#include "predict/baseline.hpp"
#include "predict/predict.hpp"
#include "record/capture.hpp"
#include "report/record_report.hpp"
#include "spec/write_spec.hpp"
#include "system/files.hpp"
#include "system/text_file.hpp"
#include "values/bounds.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view saved_note =
    "A deadlock found by unknot record. It holds real values from the database.\n"
    "Run it with `unknot replay` or isolationtester, in an empty database.";

class RecordCommand : public Command {
 public:
  Usage usage() override {
    return {
        .name = "record",
        .summary = "Watch an ordinary run of an application, and find the deadlocks it can have",
        .example = "unknot record -- npm test",
        .flags =
            {
                {"--listen", &listen_,
                 "Serve on this port or HOST:PORT; with no command, until Ctrl-C", "ADDRESS"},
                {"--savepoints", &savepoints_, "Take the outermost savepoints as the transactions"},
                {"--savepoint-depth", &savepoint_depth_, "The same, for savepoints at this depth",
                 "N"},
                {"--ignore", &ignore_,
                 "Leave out app:NAME, tag:KEY=VALUE or sql:PATTERN; repeatable", "RULE"},
                {"--fail-on", &fail_on_, "confirmed, predicted, possible or never", "LEVEL"},
                {"--baseline", &baseline_, "Accept the findings that this file lists", "FILE",
                 false, FileUse::read},
                {"--write-baseline", &write_baseline_, "Accept all findings, and list them here",
                 "FILE", false, FileUse::written},
                {"--order", &order_, "Check every transaction against this lock order", "FILE",
                 false, FileUse::read},
                {"--write-order", &write_order_, "Write a lock order that fits all that was seen",
                 "FILE", false, FileUse::written},
                {"--save", &save_, "Write a spec for each confirmed finding here", "DIRECTORY"},
                {"--timeout", &timeout_, "Stop replaying after this long (default 5m)", "TIME"},
            },
        .formats = {"text", "json", "dot", "html"},
        .command_to_run = &command_,
        .needs_command = false};
  }

  int run(const CommonFlags& common) override {
    const SamplerOptions sampling = settle_options();
    const SocketAddress address = SocketAddress::parse(listen_.value_or("0"));
    const std::set<std::string> accepted =
        baseline_ ? load_baseline(*baseline_) : std::set<std::string>{};
    PredictOptions options{.wants_reproductions = save_.has_value()};
    options.time_limit = timeout_.value_or(options.time_limit);
    if (order_) {
      options.declared_order = LockOrder::from_file(*order_);
    }
    Output output{common};
    const ExperimentServer server{
        common, {.settings = {{"max_prepared_transactions", "10"}}, .admit_every_role = true}};
    const std::string conninfo = unencrypted(server.conninfo());
    Recorder recorder{conninfo, sampling};

    // A document on standard output must have it to itself.
    const bool keeps_output = common.format != "text" && common.output.value_or("-") == "-";
    const int status =
        capture(recorder, {conninfo, address, command_, keeps_output ? STDERR_FILENO : -1,
                           pg::prisma_query_of(server.conninfo())});
    const Recording& recording = recorder.finish();
    if (recording.transactions == 0) {
      print_error(UsageError{
          {.message = recording.ignored > 0 ? "--ignore left no transaction"
                                            : "no transaction was recorded",
           .detail = fmt::format("{}", fmt::join(recording.gaps, " ")),
           .hint =
               recording.ignored > 0
                   ? "Narrow the rules."
                   : "The application must connect to DATABASE_URL, or to PGHOST and PGPORT."}});
      return status != 0 ? status : exit_bad_input;
    }

    options.server = recorder.side_conninfo();
    Prediction prediction = predict_with_progress(recording, options);
    apply_baseline(accepted, prediction.result);
    const bool wrote_all = write_files(prediction);
    print(prediction.result, common.format, output);
    return status != 0 ? status : own_status(prediction.result, wrote_all);
  }

 private:
  SamplerOptions settle_options() {
    if (command_.empty() && !listen_) {
      throw UsageError{{.message = "record needs a command to run, after --, or else --listen",
                        .hint = "For example: unknot record -- npm test"}};
    }
    for (const Confidence level :
         {Confidence::confirmed, Confidence::predicted, Confidence::possible}) {
      if (lower_case(fail_on_) == confidence_name(level)) {
        failing_level_ = level;
      }
    }
    if (!failing_level_ && lower_case(fail_on_) != "never") {
      throw UsageError{{.message = fmt::format("--fail-on has no level \"{}\"", fail_on_),
                        .hint = "Use confirmed, predicted, possible or never."}};
    }
    const auto depth =
        static_cast<std::size_t>(savepoints_ && savepoint_depth_ == 0 ? 1 : savepoint_depth_);
    detail::require_count("--savepoint-depth", depth, 0, 100, {});
    return {depth, {ignore_.begin(), ignore_.end()}};
  }

  static Prediction predict_with_progress(const Recording& recording, PredictOptions options) {
    Progress progress;
    options.on_progress = [&](const std::string& stage) { progress.show(stage); };
    return predict(recording, options);
  }

  /// A file that cannot be written must not cost the report.
  bool write_files(Prediction& prediction) const {
    try {
      for (RecordFinding& finding : prediction.result.findings) {
        finding.is_accepted = finding.is_accepted || write_baseline_;
        if (const auto spec = prediction.reproductions.find(finding.id);
            save_ && spec != prediction.reproductions.end()) {
          std::filesystem::create_directories(*save_);
          const std::filesystem::path path = std::filesystem::path{*save_} / (finding.id + ".spec");
          write_private_file(path, write_spec(spec->second, saved_note));
          finding.saved_as = path;
        }
      }
      for (OrderBreach& breach : prediction.result.breaches) {
        breach.is_accepted = breach.is_accepted || write_baseline_;
      }
      if (write_baseline_) {
        write_file(*write_baseline_, baseline_of(prediction.result));
      }
      if (write_order_) {
        write_order(prediction.fitted_order);
      }
      return true;
    } catch (const std::exception& error) {
      print_error(error);
      return false;
    }
  }

  void write_order(const FittedOrder& fitted) const {
    if (!fitted.tangled.empty()) {
      throw Error{{.message = fmt::format(
                       "no lock order fits, so none was written: {} are locked in different orders",
                       fmt::join(fitted.tangled, ", ")),
                   .hint = "Fix the findings on those tables first."}};
    }
    write_file(*write_order_, fitted.file);
  }

  static void print(const RecordResult& result, const std::string& format, Output& output) {
    if (format == "text") {
      output.formatted(record_as_text(result, output.wants_colour()));
    } else if (format == "json") {
      output.json(record_as_json(result));
    } else {
      output.formatted(format == "dot" ? record_as_dot(result) : record_as_html(result));
    }
  }

  [[nodiscard]] int own_status(const RecordResult& result, bool wrote_all) const {
    const auto fails = [&](const RecordFinding& finding) {
      return !finding.is_accepted && finding.confidence <= *failing_level_;
    };
    if (failing_level_ && (std::ranges::any_of(result.findings, fails) ||
                           !std::ranges::all_of(result.breaches, &OrderBreach::is_accepted))) {
      return exit_finding;
    }
    return result.is_unfinished || !wrote_all ? exit_unfinished : exit_done;
  }

  std::vector<std::string> command_;
  std::optional<std::string> listen_;
  bool savepoints_ = false;
  int savepoint_depth_ = 0;
  std::vector<std::string> ignore_;
  std::string fail_on_ = "predicted";
  std::optional<Confidence> failing_level_;
  std::optional<std::string> baseline_;
  std::optional<std::string> write_baseline_;
  std::optional<std::string> order_;
  std::optional<std::string> write_order_;
  std::optional<std::string> save_;
  Flag::Duration timeout_;
};

}  // namespace

std::shared_ptr<Command> make_record_command() {
  return std::make_shared<RecordCommand>();
}

}  // namespace unknot::tool
