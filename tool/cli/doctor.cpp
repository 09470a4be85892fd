#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "doctor/diagnosis.hpp"
#include "report/json.hpp"
#include "report/text.hpp"
#include "report/wording.hpp"

namespace unknot::tool {
namespace {

const char* status_name(const Diagnosis& diagnosis) {
  return std::array{"ok", "note", "change"}.at(static_cast<std::size_t>(diagnosis.status));
}

std::string diagnoses_as_text(const std::vector<Diagnosis>& diagnoses, std::size_t changes,
                              bool colour) {
  constexpr std::array tones{Tone::plain, Tone::warning, Tone::bad};
  TextReport report{colour};
  for (const Diagnosis& diagnosis : diagnoses) {
    report.paragraph(fmt::format("{:<8}", status_name(diagnosis)),
                     fmt::format("{}: {}", diagnosis.check, diagnosis.finding),
                     tones.at(static_cast<std::size_t>(diagnosis.status)));
    report.paragraph(std::string(8, ' '), diagnosis.advice);
    for (const std::string& statement : diagnosis.sql) {
      report.verbatim(std::string(10, ' ') + statement);
    }
  }
  report.heading(changes == 0 ? "Nothing to change." : counted(changes, "thing") + " to change.");
  return report.str();
}

nlohmann::ordered_json diagnoses_as_json(const std::vector<Diagnosis>& diagnoses) {
  auto checks = nlohmann::ordered_json::array();
  for (const Diagnosis& diagnosis : diagnoses) {
    checks.push_back({{"check", diagnosis.check},
                      {"status", status_name(diagnosis)},
                      {"finding", diagnosis.finding},
                      {"advice", text_or_null(diagnosis.advice)},
                      {"sql", diagnosis.sql}});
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
    const std::vector<Diagnosis> diagnoses = diagnose(common.conninfo());
    const auto changes = static_cast<std::size_t>(
        std::ranges::count(diagnoses, Diagnosis::Status::change, &Diagnosis::status));
    if (output.is_json()) {
      output.json(diagnoses_as_json(diagnoses));
    } else {
      output.formatted(diagnoses_as_text(diagnoses, changes, output.wants_colour()));
    }
    return changes > 0 ? exit_finding : exit_done;
  }
};

}  // namespace

std::shared_ptr<Command> make_doctor_command() {
  return std::make_shared<DoctorCommand>();
}

}  // namespace unknot::tool
