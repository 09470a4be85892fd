#include "ledger/audit.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace unknot::tool {
namespace {

std::string place_text(const Mismatch::Place& place) {
  return fmt::format("transfer {} (position {})", on_one_line(place.id), place.position);
}

std::string mismatch_text(const Mismatch& mismatch) {
  std::string evidence = "it is no longer in the table";
  if (mismatch.noticed_at) {
    evidence = fmt::format("{} left it at {}", place_text(*mismatch.noticed_at),
                           mismatch.found.value_or(""));
  } else if (mismatch.found) {
    evidence = "the table has " + *mismatch.found;
  }
  return fmt::format(
      "  Account {}: {}, and by the journal it should hold {}.\n    They part after {}.\n",
      on_one_line(mismatch.account), evidence, mismatch.expected,
      mismatch.last_agreed ? place_text(*mismatch.last_agreed) : "the opening balance");
}

std::string audit_text(const LedgerAudit& audit) {
  std::string text =
      fmt::format("{}.{}: {} of {} accounts agree with the journal's {} legs.\n", audit.table,
                  audit.balance_column, audit.accounts_checked - audit.accounts_at_odds,
                  audit.accounts_checked, audit.legs);
  for (const Mismatch& mismatch : audit.mismatches) {
    text += mismatch_text(mismatch);
  }
  if (audit.accounts_at_odds > std::ssize(audit.mismatches)) {
    text += fmt::format("  {} more are not shown.\n",
                        audit.accounts_at_odds - std::ssize(audit.mismatches));
  }
  if (audit.accounts_at_odds > 0) {
    text +=
        "  Look for a write to the balance or the journal that did not go through a transfer.\n";
  }
  if (audit.accounts_unchecked > 0) {
    text += fmt::format(
        "  Not checked: {} more, whose legs were all written by a release that kept no balances.\n",
        audit.accounts_unchecked);
  }
  if (audit.accounts_opened_with_money > 0) {
    text += fmt::format("  Taken on trust: {} accounts had a balance before any transfer.\n",
                        audit.accounts_opened_with_money);
  }
  if (audit.accounts_unchecked + audit.accounts_opened_with_money > 0) {
    text += "  If all accounts opened with the same balance, check that with --opening-balance.\n";
  }
  return text;
}

nlohmann::ordered_json place_json(const std::optional<Mismatch::Place>& place) {
  return place ? nlohmann::ordered_json{{"position", place->position}, {"id", place->id}}
               : nlohmann::ordered_json{};
}

nlohmann::ordered_json audit_json(const LedgerAudit& audit) {
  auto mismatches = nlohmann::ordered_json::array();
  for (const Mismatch& mismatch : audit.mismatches) {
    mismatches.push_back(
        {{"account", mismatch.account},
         {"last_agreed", place_json(mismatch.last_agreed)},
         {"noticed_at", place_json(mismatch.noticed_at)},
         {"expected", mismatch.expected},
         {"found", mismatch.found ? nlohmann::ordered_json(*mismatch.found) : nullptr}});
  }
  return {{"table", audit.table},
          {"balance_column", audit.balance_column},
          {"legs", audit.legs},
          {"accounts_checked", audit.accounts_checked},
          {"accounts_unchecked", audit.accounts_unchecked},
          {"accounts_opened_with_money", audit.accounts_opened_with_money},
          {"accounts_at_odds", audit.accounts_at_odds},
          {"mismatches", mismatches}};
}

class AuditCommand : public Command {
 public:
  Usage usage() override {
    return {.name = "audit",
            .summary = "Check the balances against the journal, while transfers go on",
            .example = "unknot audit -d shop --opening-balance 0",
            .flags = {
                {"--table", &options_.table, "Only this table of accounts", "TABLE"},
                {"--opening-balance", &opening_balance_,
                 "What every account held before its first transfer", "AMOUNT"},
            }};
  }

  int run(const CommonFlags& common) override {
    Output output{common};
    if (opening_balance_) {
      options_.opening_balance = Decimal{*opening_balance_};
    }
    Pool pool{common.conninfo()};
    const std::vector<LedgerAudit> audits = audit(pool, options_);
    if (audits.empty()) {
      throw UsageError{{.message = fmt::format("the journal has no transfer on {}, so nothing was "
                                               "checked",
                                               options_.table.value_or("any table")),
                        .hint = "Check -d and --table."}};
    }
    auto ledgers = nlohmann::ordered_json::array();
    std::string text;
    for (const LedgerAudit& ledger : audits) {
      ledgers.push_back(audit_json(ledger));
      text += audit_text(ledger);
    }
    output.is_json() ? output.json({{"ledgers", ledgers}}) : output.text(text);
    const auto is_at_odds = [](const LedgerAudit& ledger) { return ledger.accounts_at_odds > 0; };
    if (std::ranges::any_of(audits, is_at_odds)) {
      return exit_finding;
    }
    const auto was_checked = [](const LedgerAudit& ledger) { return ledger.accounts_checked > 0; };
    return std::ranges::any_of(audits, was_checked) ? exit_done : exit_unfinished;
  }

 private:
  AuditOptions options_;
  std::optional<std::string> opening_balance_;
};

}  // namespace

std::shared_ptr<Command> make_audit_command() {
  return std::make_shared<AuditCommand>();
}

}  // namespace unknot::tool
