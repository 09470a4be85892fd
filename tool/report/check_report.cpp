#include "report/check_report.hpp"

#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/cycle_drawing.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/race_report.hpp"
#include "report/text.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view gaps_heading = "Not searched";
constexpr std::string_view errors_heading = "Errors that only some orders raise";

struct VerdictStyle {
  const char* name;
  Tone tone;
  const char* html_heading;
};

const VerdictStyle& style_of(CheckResult::Verdict verdict) {
  static constexpr std::array<VerdictStyle, 3> styles{{{"deadlock", Tone::bad, R"(h1 class="bad")"},
                                                       {"none", Tone::good, R"(h1 class="good")"},
                                                       {"incomplete", Tone::warning, "h1"}}};
  return styles.at(static_cast<std::size_t>(verdict));
}

/// A race looks as bad as a deadlock.
const VerdictStyle& style_of(const CheckResult& result) {
  return style_of(result.has_confirmed_race() ? CheckResult::Verdict::deadlock : result.verdict);
}

std::string verdict_in_words(const CheckResult& result) {
  if (result.deadlock) {
    return headline(*result.deadlock) + ": the server raised 40P01.";
  }
  return result.verdict == CheckResult::Verdict::none
             ? "No deadlock: none of the orders has one."
             : "The search is incomplete, so a deadlock is not ruled out.";
}

std::string outcome_in_words(const CheckResult& result) {
  if (result.races) {
    return verdict_in_words(result) + ' ' + summary_of(*result.races, result.gaps.empty());
  }
  return verdict_in_words(result);
}

std::vector<std::string> errors_in_words(const CheckResult& result) {
  std::vector<std::string> sentences;
  sentences.reserve(result.other_errors.size());
  for (const OrderError& error : result.other_errors) {
    sentences.push_back(fmt::format("{} in {} ({}), in the order {}: {}", error.sqlstate,
                                    error.step, error.origin, fmt::join(error.order, " "),
                                    error.message));
  }
  return sentences;
}

}  // namespace

std::string check_as_text(const CheckResult& result, bool colour) {
  TextReport report{colour};
  report.heading(outcome_in_words(result), style_of(result).tone);
  if (result.deadlock) {
    report.deadlock(*result.deadlock);
  }
  std::string races;
  for (const Race& race : result.races.value_or(std::vector<Race>{})) {
    races += '\n' + race_as_text(race, {colour});
  }
  TextReport ending{colour};
  ending.list(gaps_heading, result.gaps);
  ending.list(errors_heading, errors_in_words(result));
  ending.heading(result.coverage, Tone::plain);
  return report.str() + races + '\n' + ending.str();
}

nlohmann::ordered_json check_as_json(const CheckResult& result) {
  Json errors = Json::array();
  for (const OrderError& error : result.other_errors) {
    errors.push_back({{"sqlstate", error.sqlstate},
                      {"message", error.message},
                      {"session", error.session},
                      {"step", error.step},
                      {"origin", error.origin},
                      {"order", error.order}});
  }
  Json report{{"verdict", style_of(result.verdict).name},
              {"coverage", result.coverage},
              {"gaps", result.gaps},
              {"orders_run", result.orders_run},
              {"other_errors", errors},
              {"deadlock", result.deadlock ? deadlock_as_json(*result.deadlock) : Json{}}};
  if (result.races) {
    report["races"] = races_as_json(*result.races);
  }
  return report;
}

std::string check_as_dot(const CheckResult& result) {
  std::vector<TitledDeadlock> cycles;
  if (result.deadlock) {
    cycles.push_back({"", &*result.deadlock});
  }
  return cycles_as_dot(outcome_in_words(result), cycles);
}

std::string check_as_html(const CheckResult& result) {
  const std::string verdict = outcome_in_words(result);
  std::string races;
  for (const Race& race : result.races.value_or(std::vector<Race>{})) {
    races += race_as_html(race);
  }
  return html_page(verdict, html_element(style_of(result).html_heading, verdict) +
                                (result.deadlock ? deadlock_as_html(*result.deadlock) : "") +
                                races + html_list(gaps_heading, result.gaps) +
                                html_list(errors_heading, errors_in_words(result)) +
                                html_element(R"(p class="soft")", result.coverage));
}

}  // namespace unknot::tool
