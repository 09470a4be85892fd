#include <array>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "report/alerts.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "system/percent.hpp"

namespace unknot::tool {
namespace {

// GitLab drops a result that has more than 2,048 characters, escapes included.
constexpr std::size_t longest_message = 1'000;

struct SarifRule {
  const char* id;
  const char* summary;
  const char* help;
};

constexpr std::array<SarifRule, 5> sarif_rules{
    {{"deadlock", "Transactions can deadlock",
      "These transactions take PostgreSQL locks in an order that lets each wait for another. Take "
      "the locks in one order everywhere, or accept the finding in unknot's baseline."},
     {"lock-order", "A lock is taken against the declared order",
      "Take the locks in the order that the order file declares, or change that file."},
     {"race", "Requests can lose a write or break a rule",
      "A request writes on the strength of a read that another can make stale, and neither gets an "
      "error. Make the fix that the message names, or accept the finding in unknot's baseline."},
     {"stall", "A transaction makes others wait",
      "It holds its locks or its connection while its client waits for something else. Move that "
      "work out of the transaction."},
     {"migration", "A migration can stop the application",
      "It blocks other work for long, or breaks a statement that still runs. Use the safe form in "
      "the text report."}}};

/// In a message, brackets would make a link and braces a placeholder.
Json sarif_message(std::string_view text) {
  std::string escaped;
  for (const char byte : shortened(printable(on_one_line(text)), longest_message)) {
    if (byte == '[' || byte == ']' || byte == '\\') {
      escaped += '\\';
    } else if (byte == '{' || byte == '}') {
      escaped += byte;
    }
    escaped += byte;
  }
  return {{"text", escaped}};
}

Json physical_location(const CodeLine& code) {
  const std::string path = percent_encoded(code.file, "/");
  Json region{{"startLine", code.line}};
  if (const std::string text = code.text(); !text.empty()) {
    region["snippet"] = {{"text", printable(text)}};
  }
  return {
      {"artifactLocation", path.starts_with('/') ? Json{{"uri", "file://" + path}}
                                                 : Json{{"uri", path}, {"uriBaseId", "%SRCROOT%"}}},
      {"region", region}};
}

Json sarif_location(const AlertStep& step) {
  // GitHub and GitLab refuse a result that names no file.
  const CodeLine* code = step.site.line();
  return {{"physicalLocation",
           physical_location(code != nullptr ? *code : CodeLine{"unknown-source", 1})},
          {"message", sarif_message(step.message)}};
}

Json thread_flow(const std::vector<AlertStep>& thread) {
  Json locations = Json::array();
  for (const AlertStep& step : thread) {
    Json& entry = locations.emplace_back(Json{{"location", sarif_location(step)}});
    for (const SharedLine& frame : step.site.stack) {
      entry["stack"]["frames"].push_back(
          {{"location", {{"physicalLocation", physical_location(*frame)}}}});
    }
  }
  return {{"locations", locations}};
}

/// Viewers show a result on one line only: the first that waits, or else any.
Json main_location(const Alert& alert) {
  AlertStep chosen{alert.title};
  for (const std::vector<AlertStep>& thread : alert.threads) {
    for (auto step = thread.rbegin(); step != thread.rend() && chosen.site.stack.empty(); ++step) {
      chosen = *step;
    }
  }
  Json location = sarif_location(chosen);
  for (const std::string& table : alert.tables) {
    location["logicalLocations"].push_back({{"name", printable(table)}, {"kind", "resource"}});
  }
  return location;
}

Json sarif_result(const Alert& alert) {
  const auto rule = static_cast<std::size_t>(alert.rule);
  const Json fingerprint{{"unknotFinding/v1", alert.id}};
  Json result{{"ruleId", sarif_rules.at(rule).id},
              {"ruleIndex", rule},
              {"level", alert.fails_run ? "error" : "warning"},
              {"message", sarif_message(alert.message)},
              {"locations", Json::array({main_location(alert)})},
              {"relatedLocations", Json::array()},
              {"fingerprints", fingerprint},
              {"partialFingerprints", fingerprint},
              {"suppressions", Json::array()},
              {"properties", {{"id", alert.id}, {"confidence", text_or_null(alert.confidence)}}}};
  // The one that GitHub reads.
  result["partialFingerprints"]["primaryLocationLineHash"] = alert.id;
  Json flows = Json::array();
  for (const std::vector<AlertStep>& thread : alert.threads) {
    for (const AlertStep& step : thread) {
      if (!step.site.stack.empty()) {
        Json& related = result["relatedLocations"];
        related.push_back(sarif_location(step));
        related.back()["id"] = related.size();
      }
    }
    if (!thread.empty()) {
      flows.push_back(thread_flow(thread));
    }
  }
  if (!result["relatedLocations"].empty()) {
    result["codeFlows"].push_back({{"threadFlows", flows}});
  }
  if (alert.is_accepted) {
    result["suppressions"].push_back({{"kind", "external"}, {"justification", "In the baseline."}});
  }
  return result;
}

}  // namespace

Json alerts_as_sarif(const Alerts& run) {
  Json driver{{"name", "unknot"}, {"version", UNKNOT_VERSION}};
  for (const SarifRule& rule : sarif_rules) {
    driver["rules"].push_back({{"id", rule.id},
                               {"shortDescription", {{"text", rule.summary}}},
                               {"fullDescription", {{"text", rule.help}}},
                               {"help", {{"text", rule.help}}}});
  }
  Json invocation{{"executionSuccessful", run.gaps.empty()}};
  for (const std::string& gap : run.gaps) {
    invocation["toolExecutionNotifications"].push_back(
        {{"level", "error"}, {"message", sarif_message(gap)}});
  }
  Json results = Json::array();
  for (const Alert& alert : run.alerts) {
    results.push_back(sarif_result(alert));
  }
  const Json only_run{{"tool", {{"driver", driver}}},
                      {"invocations", Json::array({invocation})},
                      {"results", results}};
  return {{"$schema",
           "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
           "sarif-schema-2.1.0.json"},
          {"version", "2.1.0"},
          {"runs", Json::array({only_run})}};
}

}  // namespace unknot::tool
