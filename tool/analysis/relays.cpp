#include "analysis/relays.hpp"

#include <algorithm>

#include "analysis/test_code.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t fewest_kinds_relayed = 3;

using SentKinds = std::set<std::pair<SqlForm::Kind, std::vector<NamedTable>>>;
using SentBySite = std::map<const CallSite*, SentKinds>;

/// A callback is reached through a framework, whose caller chooses nothing.
bool calls_by_name(const CodeLine& caller, const CodeLine& helper) {
  const std::string name = helper.function.substr(helper.function.find_last_of(" .#") + 1);
  return !name.empty() && std::ranges::any_of(caller.excerpt, [&](const std::string& line) {
    return line.find(name) != std::string::npos;
  });
}

/// ORMs look these up on the way, from whichever line first needs them.
bool reads_catalog(const SqlForm& form) {
  return std::ranges::any_of(form.tables, [](const NamedTable& table) {
    return table.name.starts_with("pg_") || table.schema == "information_schema";
  });
}

/// One line of an ORM's can send much too, but then its callers get the same, or a mix of verbs.
bool callers_choose(const SentKinds& all, const std::map<const CodeLine*, SentKinds>& by_caller) {
  std::size_t with_one_kind = 0;
  std::size_t with_all = 0;
  for (const auto& [caller, kinds] : by_caller) {
    with_one_kind += kinds.size() == 1 ? 1U : 0U;
    with_all += kinds.size() == all.size() ? 1U : 0U;
  }
  const bool has_one_verb = all.begin()->first == all.rbegin()->first;
  return with_one_kind * 4 >= by_caller.size() * 3 || (has_one_verb && with_all == 0);
}

/// 0 if the frames that all these sites begin with are no relay.
std::size_t relay_depth(const SentBySite& sent) {
  const auto frames = [](const auto& entry) { return entry.first->stack.size(); };
  const std::vector<SharedLine>& longest = std::ranges::max_element(sent, {}, frames)->first->stack;
  std::size_t depth = longest.size();
  for (const auto& [site, kinds] : sent) {
    const auto parting = std::ranges::mismatch(longest, site->stack).in2;
    // A stack that merely ends there has lost its callers, and tells nothing.
    if (parting != site->stack.end()) {
      depth = std::min(depth, static_cast<std::size_t>(parting - site->stack.begin()));
    }
  }
  SentKinds all;
  std::map<const CodeLine*, SentKinds> by_caller;
  for (const auto& [site, kinds] : sent) {
    if (depth < site->stack.size()) {
      all.insert(kinds.begin(), kinds.end());
      by_caller[site->stack[depth].get()].insert(kinds.begin(), kinds.end());
    }
  }
  return all.size() >= fewest_kinds_relayed && callers_choose(all, by_caller) ? depth : 0;
}

}  // namespace

Relays::Relays(const Recording& recording) {
  std::set<std::pair<const CallSite*, const SqlForm*>> seen;
  std::map<const CodeLine*, SentBySite> by_line;
  for (const RecordedTransaction& transaction : recording.transactions) {
    for (const Statement& statement : transaction.statements) {
      const CallSite* site = statement.site.get();
      const SqlForm& form = *statement.form;
      if (site != nullptr && site->stack.size() > 1 && !form.is_control() && !reads_catalog(form) &&
          seen.emplace(site, &form).second) {
        by_line[site->line()][site].emplace(form.kind, form.tables);
      }
    }
  }
  for (const auto& [line, sent] : by_line) {
    depths_[line] = relay_depth(sent);
  }
}

CallSite Relays::site_of(const Statement& statement) const {
  CallSite site = statement.site ? *statement.site : CallSite{};
  const auto depth = depths_.find(site.line());
  if (depth == depths_.end() || depth->second == 0 || depth->second >= site.stack.size()) {
    return site;
  }
  // What a test calls is the application, however much it sends.
  const CodeLine& caller = *site.stack[depth->second];
  if (!is_in_tests(caller) && calls_by_name(caller, *site.stack[depth->second - 1])) {
    site.helper_frames = depth->second;
  }
  return site;
}

}  // namespace unknot::tool
