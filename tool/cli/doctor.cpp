#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "doctor/checkup.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

const char* status_name(const Checkup& checkup) {
  return std::array{"ok", "note", "change"}.at(static_cast<std::size_t>(checkup.status));
}

std::string checkups_as_text(const std::vector<Checkup>& checkups, std::size_t changes,
                             bool colour) {
  constexpr std::array tones{Tone::plain, Tone::warning, Tone::bad};
  TextReport report{colour};
  for (const Checkup& checkup : checkups) {
    report.paragraph(fmt::format("{:<8}", status_name(checkup)),
                     fmt::format("{}: {}", checkup.check, checkup.finding),
                     tones.at(static_cast<std::size_t>(checkup.status)));
    report.paragraph(std::string(8, ' '), checkup.advice);
    for (const std::string& statement : checkup.sql) {
      report.verbatim(std::string(10, ' ') + statement);
    }
  }
  report.heading(changes == 0 ? "Nothing to change." : counted(changes, "thing") + " to change.");
  return report.str();
}

nlohmann::ordered_json checkups_as_json(const std::vector<Checkup>& checkups) {
  auto checks = nlohmann::ordered_json::array();
  for (const Checkup& checkup : checkups) {
    checks.push_back({{"check", checkup.check},
                      {"status", status_name(checkup)},
                      {"finding", checkup.finding},
                      {"advice", text_or_null(checkup.advice)},
                      {"sql", checkup.sql}});
  }
  return {{"checks", checks}};
}

class DoctorCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "doctor",
            .summary = "Check a server and a role, and say what to change",
            .example = "unknot doctor -d postgresql://app@db/shop"};
  }

  int run(const CommonFlags& common) override {
    Output output{common};
    const std::vector<Checkup> checkups = examine(common.conninfo());
    const auto changes = static_cast<std::size_t>(
        std::ranges::count(checkups, Checkup::Status::change, &Checkup::status));
    if (output.is_json()) {
      output.json(checkups_as_json(checkups));
    } else {
      output.formatted(checkups_as_text(checkups, changes, output.wants_colour()));
    }
    return changes > 0 ? exit_finding : exit_done;
  }
};

}  // namespace

std::shared_ptr<Command> make_doctor_command() {
  return std::make_shared<DoctorCommand>();
}

}  // namespace unknot::tool
