#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "report/html.hpp"
#include "report/log_report.hpp"
#include "report/log_wording.hpp"
#include "report/terminal.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr double chart_width = 860;
constexpr double strip_height = 84;
constexpr double tallest_bar = 52;

class TimelineChart {
 public:
  TimelineChart(const LogTimeline& timeline, LogTime zone)
      : timeline_(timeline),
        zone_(std::move(zone)),
        start_(timeline.counts.begin()->first),
        end_(timeline.counts.rbegin()->first + timeline.step) {}

  /// A strip for each kind of event, with a scale of its own.
  std::string draw() {
    add_strip("Deadlocks", "bar bad", &LogCounts::deadlocks);
    add_strip("Lock waits", "bar", &LogCounts::lock_waits);
    add_strip("Lock timeouts", "bar", &LogCounts::lock_timeouts);
    add_strip("NOWAIT failures", "bar", &LogCounts::nowait_failures);
    add_strip("Serialization failures", "bar", &LogCounts::serialization_failures);
    svg_ += html_element(fmt::format(R"(text x="0" y="{}")", top_ + 12), label_of(start_));
    svg_ +=
        html_element(fmt::format(R"(text x="{}" y="{}" text-anchor="end")", chart_width, top_ + 12),
                     label_of(end_));
    return fmt::format(
        R"(<svg role="img" aria-label="Timeline" width="{0}" height="{1}" viewBox="0 0 {0} {1}">{2}</svg>)",
        chart_width, top_ + 20, svg_);
  }

 private:
  void add_strip(std::string_view title, std::string_view style, std::size_t LogCounts::* counter) {
    const std::size_t most =
        std::ranges::max(timeline_.counts | std::views::values, {}, counter).*counter;
    if (most == 0) {
      return;
    }
    svg_ += html_element(
        fmt::format(R"(text x="0" y="{}")", top_ + 16),
        fmt::format("{}: up to {} in {}", title, most, duration_in_words(timeline_.step)));
    const double floor = top_ + strip_height - 8;
    const double width = left_of(start_ + timeline_.step);
    svg_ += fmt::format(R"(<rect class="bar" y="{}" width="{}" height="1"/>)", floor, chart_width);
    for (const auto& [start, counts] : timeline_.counts) {
      const double share = static_cast<double>(counts.*counter) / static_cast<double>(most);
      if (const double height = std::max(share * tallest_bar, 2.0); share > 0) {
        svg_ += fmt::format(
            R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">{}</rect>)",
            style, left_of(start), floor - height, width * 0.9, height,
            html_element("title", fmt::format("{} from {}", counts.*counter, label_of(start))));
      }
    }
    svg_ += '\n';
    top_ += strip_height;
  }

  [[nodiscard]] double left_of(Timestamp time) const {
    return chart_width * Milliseconds{time - start_} / Milliseconds{end_ - start_};
  }

  [[nodiscard]] std::string label_of(Timestamp time) const {
    return time_in_words({zone_.clock + (time - zone_.instant()), zone_.zone});
  }

  const LogTimeline& timeline_;
  LogTime zone_;
  Timestamp start_;
  Timestamp end_;
  double top_ = 0;
  std::string svg_;
};

std::string deadlock_group_as_html(const DeadlockGroup& group) {
  std::string html = html_element("h2", group_title(group)) + "<dl>";
  for (const auto& [label, text] : group_facts(group)) {
    html += html_element("dt", label) + html_element("dd", text);
  }
  return html + "</dl><br>\n" + deadlock_as_html(group.example);
}

std::string wait_groups_as_html(const std::vector<WaitGroup>& waits) {
  if (waits.empty()) {
    return "";
  }
  std::string html =
      "<h2>Lock waits, by total time</h2>\n<table class=\"wide\"><tr><th>total</th><th>waits</th>"
      "<th>longest</th><th>its lock and statement</th></tr>\n";
  for (const WaitGroup& group : waits | std::views::take(most_groups_shown)) {
    html += fmt::format("<tr>{}<td>{}</td>{}<td>{}{}</td></tr>\n",
                        html_element("td", waited_in_words(group, group.total)), group.count,
                        html_element("td", duration_in_words(group.longest)),
                        html_element(R"(div class="soft")", lock_in_words(group.lock)),
                        html_element("pre", shortened(group.sql, 1000)));
  }
  return html + "</table>\n" + html_element("p", hidden_groups_note(waits.size()));
}

}  // namespace

std::string log_as_html(const LogSummary& summary) {
  const std::string headline = log_headline(summary);
  std::string body =
      html_element(summary.totals.deadlocks > 0 ? R"(h1 class="bad")" : R"(h1 class="good")",
                   headline) +
      html_element("p", log_overview(summary)) + html_list("Notes", log_notes(summary));
  if (!summary.timeline.counts.empty()) {
    body += "<h2>Timeline</h2>\n" + TimelineChart{summary.timeline, *summary.span.first}.draw();
  }
  for (const DeadlockGroup& group : summary.deadlocks | std::views::take(most_groups_shown)) {
    body += deadlock_group_as_html(group);
  }
  return html_page(headline, body +
                                 html_element("p", hidden_groups_note(summary.deadlocks.size())) +
                                 wait_groups_as_html(summary.waits));
}

}  // namespace unknot::tool
