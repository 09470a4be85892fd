#include "report/migration_report.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/html.hpp"
#include "report/json.hpp"
#include "report/record_wording.hpp"
#include "report/stall_report.hpp"
#include "report/terminal.hpp"
#include "sql/folding.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_blocked_listed = 6;
constexpr std::string_view steps_heading = "What the migration does";
constexpr std::string_view blocked_heading = "It blocks these recorded statements";

const char* kind_name(Hazard::Kind kind) {
  return std::array{"rewrite", "scan", "no_lock_timeout", "breaks"}.at(
      static_cast<std::size_t>(kind));
}

std::string lock_in_words(const MigrationLock& lock) {
  if (lock.is_on_rows) {
    return "the rows of " + lock.table + " that it changes";
  }
  const char* effect = lock.mode == TableLock::access_exclusive ? "reads and writes" : "writes";
  return fmt::format("{} on {} (blocks {})", name_of(lock.mode), lock.table,
                     lock.blocks_writes ? effect : "no reads or writes");
}

std::string locks_in_words(const std::vector<MigrationLock>& locks) {
  std::vector<std::string> each;
  each.reserve(locks.size());
  for (const MigrationLock& lock : locks) {
    each.push_back(lock_in_words(lock));
  }
  return listed(each);
}

std::string effects_of(const MigrationStep& step, const MigrationResult& result) {
  std::vector<std::string> sentences;
  if (!step.locks.empty()) {
    const MigrationStep& last = result.steps.at(step.last_to_hold);
    sentences.push_back(fmt::format(
        "Locks {}, until {}: {:.1f} ms on this data.", locks_in_words(step.locks),
        &last == &step ? "it commits" : "the commit after " + last.statement.site.place(),
        std::chrono::duration<double, std::milli>{step.held}.count()));
  }
  for (const auto& [verb, tables] :
       {std::pair{"Rewrites", &step.rewrites}, {"Scans", &step.scans}}) {
    if (!tables->empty()) {
      sentences.push_back(fmt::format("{} {}.", verb, listed(*tables)));
    }
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

std::vector<std::string> blocked_in_words(const Hazard& hazard, std::size_t most) {
  ReportList list;
  for (const MigrationLock& lock : hazard.locks) {
    for (const SitedSql& statement : lock.blocked) {
      if (std::ranges::count(list.items, in_words(statement)) == 0) {
        list.items.push_back(in_words(statement));
      }
    }
  }
  shorten_list(list, most);
  return list.items;
}

std::string safe_form_in_words(const SafeForm& form) {
  return fmt::format(
      "Run it {}. Retry what gets 55P03. unknot ran this form too: {}.",
      form.needs_no_transaction
          ? "outside a transaction (--no-transaction), where a failure leaves it half done"
          : "as one transaction",
      form.hazards_left == 0
          ? "it blocks nothing through a scan or a rewrite, and each lock has a timeout"
          : "it is better, but still has " + counted(form.hazards_left, "hazard"));
}

/// A place is never broken, so that an editor can open it.
void write_statement(const SitedSql& statement, TextReport& report) {
  if (statement.site.line() != nullptr) {
    report.verbatim("  " + on_one_line(statement.site.place()), Tone::warning);
  }
  report.paragraph("    ", folded_sql(statement.sql, 180));
}

Json locks_as_json(const std::vector<MigrationLock>& locks) {
  Json all = Json::array();
  for (const MigrationLock& lock : locks) {
    Json blocked = Json::array();
    for (const SitedSql& statement : lock.blocked) {
      blocked.push_back(statement_as_json(statement));
    }
    all.push_back({{"table", lock.table},
                   {"mode", lock.is_on_rows ? "rows" : name_of(lock.mode)},
                   {"blocks_reads", lock.mode == TableLock::access_exclusive},
                   {"blocks_writes", lock.blocks_writes},
                   {"blocked", blocked}});
  }
  return all;
}

}  // namespace

std::string headline(const Hazard& hazard, const MigrationResult& result) {
  if (hazard.kind == Hazard::Kind::breaks) {
    return "Breaks a statement of the application";
  }
  const MigrationStep& step = result.steps.at(hazard.step);
  if (hazard.kind == Hazard::Kind::no_lock_timeout) {
    return on_one_line("Waits for " + hazard.locks.front().table + " with no lock_timeout");
  }
  const bool rewrites = hazard.kind == Hazard::Kind::rewrite;
  return on_one_line(fmt::format("{} {} while it blocks others", rewrites ? "Rewrites" : "Scans",
                                 listed(rewrites ? step.rewrites : step.scans)));
}

std::string story_of(const Hazard& hazard, const MigrationResult& result) {
  if (hazard.kind == Hazard::Kind::breaks) {
    return fmt::format(
        "The old code still runs during a deploy, and after the migration this gets: {}. Deploy "
        "code "
        "that no longer sends it first, and migrate afterwards.",
        hazard.error);
  }
  if (hazard.kind == Hazard::Kind::no_lock_timeout) {
    return fmt::format(
        "It asks for {}. While it waits for any open transaction, all that it blocks queue behind "
        "it. Set lock_timeout, and retry.",
        locks_in_words(hazard.locks));
  }
  std::string advice = "Scan under a weaker lock, in a transaction of its own.";
  if (hazard.locks.front().is_on_rows) {
    advice = "Change the rows in batches, by ranges of the key, each in a transaction of its own.";
  } else if (!result.steps.at(hazard.step).rewrites.empty()) {
    advice =
        "Where no other form of the statement will do, add a new column or table, fill it in "
        "batches, and switch to it.";
  }
  return fmt::format("All the while it holds {}, for a time that grows with the table. {}",
                     locks_in_words(hazard.locks), advice);
}

const SitedSql& statement_of(const Hazard& hazard, const MigrationResult& result) {
  return hazard.broken ? *hazard.broken : result.steps.at(hazard.step).statement;
}

std::string summary_of(const MigrationResult& result) {
  const auto hazards =
      static_cast<std::size_t>(std::ranges::count(result.hazards, false, &Hazard::is_accepted));
  if (hazards > 0) {
    return "The migration has " + counted(hazards, "hazard") + '.';
  }
  return result.hazards.empty() ? "The migration has no hazard."
                                : "The migration has no new hazard.";
}

std::string migration_as_text(const MigrationResult& result, TextStyle style) {
  TextReport report{style.colour};
  report.heading(steps_heading);
  for (const MigrationStep& step : result.steps) {
    write_statement(step.statement, report);
    report.paragraph("      ", effects_of(step, result));
  }
  for (const Hazard& hazard : result.hazards) {
    if (hazard.is_accepted) {
      continue;
    }
    report.heading(fmt::format("== hazard {}: {}", hazard.id, headline(hazard, result)), Tone::bad);
    write_statement(statement_of(hazard, result), report);
    report.paragraph("", story_of(hazard, result));
    report.list(blocked_heading,
                blocked_in_words(hazard, style.is_full ? all_items : most_blocked_listed));
  }
  if (const auto& form = result.safe_form) {
    report.heading("A safer form");
    report.paragraph("  ", safe_form_in_words(*form));
    for (const std::string& sql : form->statements) {
      report.sql("    ", sql + ';');
    }
  }
  return report.str();
}

std::string migration_as_html(const MigrationResult& result) {
  std::string html = html_element("h2", steps_heading) + "<ol>";
  for (const MigrationStep& step : result.steps) {
    html += "<li>" + html_element("pre", in_words(step.statement)) +
            html_element("p", effects_of(step, result)) + "</li>\n";
  }
  html += "</ol>\n";
  for (const Hazard& hazard : result.hazards) {
    html +=
        fmt::format(R"(<section id="{}">)", html_text(hazard.id)) +
        html_element(hazard.is_accepted ? "h2" : R"(h2 class="bad")", headline(hazard, result)) +
        html_element("pre", in_words(statement_of(hazard, result))) +
        html_element("p", hazard.id + ". " + story_of(hazard, result)) +
        html_list(blocked_heading, blocked_in_words(hazard, all_items)) + "</section>\n";
  }
  if (const auto& form = result.safe_form) {
    html += "<h2>A safer form</h2>" + html_element("p", safe_form_in_words(*form)) +
            html_element("pre", fmt::format("{};", fmt::join(form->statements, ";\n")));
  }
  return html;
}

Json migration_as_json(const MigrationResult& result) {
  Json report{{"statements", Json::array()}, {"hazards", Json::array()}, {"safe_form", Json{}}};
  for (const MigrationStep& step : result.steps) {
    Json& entry = report["statements"].emplace_back(statement_as_json(step.statement));
    entry.update({{"transaction", step.transaction},
                  {"locks", locks_as_json(step.locks)},
                  {"seconds_held", json_seconds(step.held)},
                  {"rewrites", step.rewrites},
                  {"scans", step.scans},
                  {"has_lock_timeout", step.has_lock_timeout}});
  }
  for (const Hazard& hazard : result.hazards) {
    const SitedSql& statement = statement_of(hazard, result);
    report["hazards"].push_back({{"kind", kind_name(hazard.kind)},
                                 {"id", hazard.id},
                                 {"title", headline(hazard, result)},
                                 {"text", story_of(hazard, result)},
                                 {"sql", statement.sql},
                                 {"locations", locations_as_json({statement.site})},
                                 {"locks", locks_as_json(hazard.locks)},
                                 {"accepted", hazard.is_accepted}});
  }
  if (const auto& form = result.safe_form) {
    report["safe_form"] = {{"statements", form->statements},
                           {"one_transaction", !form->needs_no_transaction},
                           {"hazards_left", form->hazards_left}};
  }
  return report;
}

}  // namespace unknot::tool
