#include "report/stall_report.hpp"

#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/cycle_statements.hpp"
#include "report/html.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "sql/folding.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t sql_bytes_of_a_stall = 170;
constexpr std::string_view waiters_heading = "These would wait, if they came to the same rows";

struct KindOfStall {
  const char* name;
  const char* title;
  std::array<const char*, 3> labels;
};

const KindOfStall& facts_of(const Stall& stall) {
  static constexpr std::array<KindOfStall, 3> kinds{
      {{"hang", "Hang", {"takes the lock", "waits, on another connection"}},
       {"second_connection",
        "Second connection",
        {"in the transaction", "then, on another connection"}},
       {"idle_with_locks",
        "Idle with locks",
        {"takes the lock", "before the gap", "after the gap"}}}};
  return kinds.at(static_cast<std::size_t>(stall.kind));
}

std::vector<CallSite> sites_of(const Stall& stall) {
  std::vector<CallSite> sites;
  sites.reserve(stall.statements.size());
  for (const SitedSql& statement : stall.statements) {
    sites.push_back(statement.site);
  }
  return sites;
}

std::vector<std::string> waiters_in_words(const Stall& stall) {
  std::vector<std::string> lines;
  lines.reserve(stall.waiters.size());
  for (const SitedSql& waiter : stall.waiters) {
    lines.push_back(in_words(waiter));
  }
  return lines;
}

std::string thing_in_words(const Contention& entry) {
  const bool is_any_row = entry.target.kind == LockTarget::Kind::row && entry.target.key.empty();
  return is_any_row ? "rows of " + entry.target.table : target_in_words(entry.target);
}

void write_statement(const char* label, const SitedSql& statement, bool is_full,
                     TextReport& report) {
  report.verbatim(fmt::format("  {}", label));
  if (const CodeLine* code = statement.site.line()) {
    report.verbatim(
        "    " + on_one_line(code->place()) + "  " + shortened(on_one_line(code->text()), 80),
        Tone::warning);
  }
  report.paragraph("    ",
                   is_full ? statement.sql : folded_sql(statement.sql, sql_bytes_of_a_stall));
}

}  // namespace

std::string subject_of(const Stall& stall) {
  const std::string places = on_one_line(places_in_words(sites_of(stall)));
  return facts_of(stall).title + (places.empty() ? "" : " at " + places);
}

std::string story_of(const Stall& stall) {
  const std::string times =
      stall.times > 1 ? fmt::format(" It happened {} times.", stall.times) : "";
  if (stall.kind == Stall::Kind::hang) {
    return fmt::format(
        "One connection waited {} for a lock that another held while it was idle. PostgreSQL does "
        "not detect this.{} Send the second statement in the first one's transaction, or after its "
        "COMMIT.",
        duration_in_words(stall.longest), times);
  }
  if (stall.kind == Stall::Kind::second_connection) {
    return fmt::format(
        "A transaction stays open while its code takes another connection. Once such requests fill "
        "the pool, each waits for the others for ever.{} Send that statement in the transaction, "
        "or "
        "outside it altogether.",
        times);
  }
  std::vector<std::string> locks;
  locks.reserve(stall.locks.size());
  for (const LockUse& use : stall.locks) {
    locks.push_back(fmt::format("{} ({})", target_in_words(use.target), name_of(use.mode)));
  }
  return fmt::format(
      "A transaction held {} for {} while its client did something else.{} Do that work before the "
      "lock is taken, or after COMMIT.",
      listed(locks), duration_in_words(stall.longest), times);
}

const char* label_of(const Stall& stall, std::size_t statement) {
  return facts_of(stall).labels.at(statement);
}

std::string hang_warning(const SitedSql& holder, const SitedSql& waiter) {
  const Stall stall{.statements = {holder, waiter}};
  TextReport report{false};
  report.paragraph("unknot: ",
                   "the command seems to hang. One of its connections waits for a lock "
                   "that another holds while it is idle. Ctrl-C ends it, and gives the report.");
  write_statement(label_of(stall, 0), holder, false, report);
  write_statement(label_of(stall, 1), waiter, false, report);
  return report.str();
}

std::string stall_as_text(const Stall& stall, TextStyle style) {
  TextReport report{style.colour};
  report.verbatim(fmt::format("== stall {}: {}", stall.id, subject_of(stall)),
                  stall.fails_run ? Tone::bad : Tone::warning);
  report.paragraph("", story_of(stall));
  for (std::size_t number = 0; number < stall.statements.size(); ++number) {
    write_statement(label_of(stall, number), stall.statements[number], style.is_full, report);
  }
  report.list(waiters_heading, waiters_in_words(stall));
  return report.str();
}

std::string stall_as_html(const Stall& stall) {
  std::string html = fmt::format(R"(<section id="{}">)", html_text(stall.id)) +
                     html_element("h2", subject_of(stall)) +
                     html_element("p", stall.id + ". " + story_of(stall)) +
                     R"(<div class="parties">)";
  for (std::size_t number = 0; number < stall.statements.size(); ++number) {
    const SitedSql& statement = stall.statements[number];
    html += "<div>" + html_element("h4", label_of(stall, number)) +
            (statement.site.line() != nullptr ? excerpt_as_html(*statement.site.line()) : "") +
            html_element("pre", folded_sql(statement.sql, 3 * sql_bytes_of_a_stall)) + "</div>";
  }
  return html + "</div>\n" + html_list(waiters_heading, waiters_in_words(stall)) + "</section>\n";
}

Json stalls_as_json(const std::vector<Stall>& stalls) {
  Json all = Json::array();
  for (const Stall& stall : stalls) {
    Json& entry = all.emplace_back(Json{{"kind", facts_of(stall).name},
                                        {"id", stall.id},
                                        {"title", subject_of(stall)},
                                        {"locations", locations_as_json(sites_of(stall))},
                                        {"text", story_of(stall)},
                                        {"seconds", json_seconds(stall.longest)},
                                        {"times", stall.times},
                                        {"accepted", stall.is_accepted},
                                        {"statements", Json::array()},
                                        {"locks", Json::array()},
                                        {"waiters", Json::array()}});
    for (const SitedSql& statement : stall.statements) {
      entry["statements"].push_back(statement_as_json(statement));
    }
    for (const LockUse& use : stall.locks) {
      entry["locks"].push_back(lock_as_json(use));
    }
    for (const SitedSql& waiter : stall.waiters) {
      entry["waiters"].push_back(statement_as_json(waiter));
    }
  }
  return all;
}

std::vector<std::string> contention_in_words(const std::vector<Contention>& all) {
  std::vector<std::string> lines;
  lines.reserve(all.size());
  for (const Contention& entry : all) {
    const std::string place = places_in_words({entry.taker.site});
    lines.push_back(
        on_one_line(fmt::format("{}: {} transactions, each for {:.1f} ms and {:.1f} round trips{}",
                                shortened(thing_in_words(entry), 80), entry.transactions,
                                std::chrono::duration<double, std::milli>{entry.held}.count(),
                                entry.round_trips, place.empty() ? "" : ", at " + place)));
  }
  return lines;
}

Json contention_as_json(const std::vector<Contention>& all) {
  Json entries = Json::array();
  for (const Contention& entry : all) {
    entries.push_back({{"lock", lock_as_json({entry.target, entry.mode})},
                       {"transactions", entry.transactions},
                       {"seconds_held", json_seconds(entry.held)},
                       {"round_trips", entry.round_trips},
                       {"taken_by", statement_as_json(entry.taker)}});
  }
  return entries;
}

std::string in_words(const SitedSql& statement) {
  const std::string place = statement.site.place();
  return on_one_line((place.empty() ? "" : place + ": ") + folded_sql(statement.sql, 120));
}

Json statement_as_json(const SitedSql& statement) {
  return {
      {"sql", statement.sql},
      {"location", statement.site.line() != nullptr ? location_as_json(statement.site) : Json{}}};
}

}  // namespace unknot::tool
