#include "check/check.hpp"

#include <filesystem>
#include <iostream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unknot/error.hpp>

#include "check/workspace.hpp"
#include "cli/analysis_flags.hpp"
#include "cli/commands.hpp"
#include "cli/experiment_server.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "confirm/checked_races.hpp"
#include "migration/judge.hpp"
#include "report/alerts.hpp"
#include "report/check_report.hpp"
#include "sql/sql_files.hpp"
#include "sql/write_spec.hpp"
#include "system/files.hpp"

namespace unknot::tool {
namespace {

CheckOutcome check_with_progress(const CheckInput& input, CheckOptions options, bool wants_races) {
  Progress progress;
  options.on_progress = [&](std::size_t orders) {
    progress.show(fmt::format("{} orders run", orders));
  };
  CheckOutcome outcome = check(input, options);
  if (wants_races) {
    add_races(input, options, outcome);
  } else if (outcome.result.verdict == CheckResult::Verdict::none) {
    outcome.result.coverage += " Races were not looked for: add --races.";
  }
  return outcome;
}

void print_check_report(const CheckResult& result, const CommonFlags& common, Output& output) {
  const std::string& format = common.format;
  if (format == "text") {
    output.formatted(check_as_text(result, output.wants_colour()));
  } else if (format == "json") {
    output.json(check_as_json(result));
  } else if (format == "sarif") {
    output.json(alerts_as_sarif(alerts_of(result)));
  } else if (format == "junit") {
    output.formatted(alerts_as_junit(alerts_of(result)));
  } else {
    output.formatted(format == "dot" ? check_as_dot(result) : check_as_html(result));
  }
  if (common.wants_text_beside()) {
    std::cerr << check_as_text(result, false);
  }
}

class CheckCommand : public Command {
 public:
  Usage usage() override {
    return {
        .name = "check",
        .summary = "Find an order in which transactions deadlock, or show that there is none",
        .example = "unknot check --schema schema.sql pay.sql refund.sql",
        .flags = migration_.flags_after({
            {"FILE", &files_, "SQL files of one transaction each, or one isolationtester .spec", "",
             false, FileUse::read},
            {"--schema", &schema_files_,
             "SQL for the starting state, such as pg_dump's; repeatable", "FILE", false,
             FileUse::read},
            {"--template", &template_, "Start from a copy of this database (needs -d)", "DATABASE"},
            {"--races", &races_, "Also look for lost updates and other races"},
            {"--save", &save_, "Write the reproduction as an isolationtester spec", "FILE", false,
             FileUse::written},
            {"--timeout", &timeout_, "Stop searching after this long (default 5m)", "TIME"},
        }),
        .formats = finding_formats(),
        .reads_config = true};
  }

  int run(const CommonFlags& common) override {
    if (template_ && !common.dbname) {
      throw UsageError{{.message = "--template names a database on a server of yours",
                        .hint = "Add -d to say which server."}};
    }
    const std::vector<MigrationFile> migration = migration_.load();
    if (files_.empty() == migration.empty()) {
      throw UsageError{
          {.message = files_.empty() ? "check needs a FILE to check"
                                     : "check takes transactions or a migration, not both",
           .hint = "Give SQL files or a spec, or else --schema FILE --migration FILE."}};
    }
    if (!migration.empty()) {
      return check_migration(migration, common);
    }
    const CheckInput input = load_check_input(files_, schema_files_);
    Output output{common};
    const ExperimentServer server{common, {.settings = {{"autovacuum", "off"}}}};
    CheckOptions options{.server = server.conninfo()};
    options.template_name = template_.value_or(options.template_name);
    options.time_limit = timeout_.value_or(options.time_limit);

    const auto [result, reproduction] = check_with_progress(input, options, races_);
    print_check_report(result, common, output);
    if (save_ && reproduction) {
      write_private_file(*save_, write_spec(*reproduction, reproduction_note(result)));
    } else if (save_) {
      std::cerr << "unknot: nothing was reproduced, so nothing was saved\n";
    }
    if (result.verdict == CheckResult::Verdict::deadlock || result.has_confirmed_race()) {
      return exit_finding;
    }
    return result.verdict == CheckResult::Verdict::incomplete ? exit_unfinished : exit_done;
  }

 private:
  [[nodiscard]] int check_migration(const std::vector<MigrationFile>& files,
                                    const CommonFlags& common) const {
    Spec schema;
    for (const std::string& path : schema_files_) {
      std::ranges::move(load_schema(path), std::back_inserter(schema.setup));
    }
    Output output{common};
    const ExperimentServer server{common, {.settings = {{"autovacuum", "off"}}}};
    const CheckOptions defaults;
    require_no_pooler(server.conninfo());
    const auto start =
        Workspace{server.conninfo(), template_.value_or(defaults.template_name), schema, 1}.copy();
    const pg::Deadline deadline = pg::Clock::now() + timeout_.value_or(defaults.time_limit);
    RecordResult result{.migration = judge_migration(files, {server.conninfo(), *start, deadline})};
    for (Hazard& hazard : result.hazards()) {
      hazard.fails_run = true;
    }
    print_report(result, common, true, output);
    return result.hazards().empty() ? exit_done : exit_finding;
  }

  [[nodiscard]] std::string reproduction_note(const CheckResult& result) const {
    return fmt::format(
        "A {} found by unknot check. Run it with `unknot replay` or isolationtester,\nin {}.",
        result.deadlock ? "deadlock" : "race",
        template_ ? "a copy of the database " + *template_ : "an empty database");
  }

  std::vector<std::string> files_;
  std::vector<std::string> schema_files_;
  std::optional<std::string> template_;
  std::optional<std::string> save_;
  MigrationFlags migration_;
  bool races_ = false;
  Flag::Duration timeout_;
};

}  // namespace

std::shared_ptr<Command> make_check_command() {
  return std::make_shared<CheckCommand>();
}

}  // namespace unknot::tool
