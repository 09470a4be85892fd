#include "report/blocking_tree.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include <fmt/format.h>

#include "monitor/snapshot.hpp"
#include "report/terminal.hpp"
#include "report/watch_wording.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_leaves_for_a_lock = 3;
constexpr std::size_t most_leaves = 8;
constexpr std::size_t deepest_indent = 36;
constexpr std::size_t longest_query = 200;

class Forest {
 public:
  Forest(const LockSnapshot& snapshot, bool fold) : snapshot_(snapshot), fold_(fold) {
    for (const SeenSession& session : snapshot.sessions) {
      for (const int blocker : session.blocked_by) {
        waiters_[blocker].push_back(session.pid);
      }
    }
    grow_from(snapshot.roots);
    for (const std::vector<int>& cycle : snapshot.cycles) {
      grow_from({cycle.front()});
    }
    for (const SeenSession& session : snapshot.sessions) {
      grow_from({session.pid});  // those that only hold locks
    }
    std::ranges::stable_sort(tops_, std::greater{}, [&](int pid) { return below_[pid]; });
  }

  std::vector<TreeLine> draw() && {
    for (const int top : tops_) {
      lines_.push_back({""});
      draw_session(top, "", "");
    }
    return std::move(lines_);
  }

 private:
  void grow_from(const std::vector<int>& starts) {
    std::vector<std::pair<int, int>> links;
    std::deque<int> pending;
    for (const int pid : starts) {
      if (placed_.insert(pid).second) {
        tops_.push_back(pid);
        pending.push_back(pid);
      }
    }
    for (; !pending.empty(); pending.pop_front()) {
      for (const int waiter : waiters_[pending.front()]) {
        if (placed_.insert(waiter).second) {
          links.emplace_back(pending.front(), waiter);
          pending.push_back(waiter);
        }
      }
    }
    for (; !links.empty(); links.pop_back()) {
      const auto [parent, child] = links.back();
      children_[parent].push_back(child);
      below_[parent] += below_[child] + 1;
    }
  }

  void draw_session(int pid, const std::string& lead, const std::string& margin) {
    const SeenSession& session = at(pid);
    std::string headline = lead + on_one_line(session_headline(snapshot_, session));
    headline += below_[pid] == 0 ? "" : fmt::format(", blocks {}", below_[pid]);
    lines_.push_back({headline, session.waits_for ? Tone::plain : Tone::strong, pid});

    const std::string inner = margin + (children_[pid].empty() ? "     " : "|    ");
    for (const SessionFlag& flag : flags_of(snapshot_, session)) {
      lines_.push_back({fmt::format("{}! {}", inner, on_one_line(flag.words)), Tone::bad});
    }
    for (const std::string& fact : session_facts(snapshot_, session)) {
      lines_.push_back({inner + shortened(on_one_line(fact), longest_query)});
    }
    draw_children(pid, margin.substr(0, deepest_indent));
  }

  void draw_children(int pid, const std::string& margin) {
    std::vector<int> shown = children_[pid];
    std::ranges::sort(shown, std::greater{},
                      [&](int child) { return std::pair{below_[child], at(child).waited}; });
    const std::string folded = fold_ ? fold_leaves(shown) : "";
    for (const int child : shown) {
      const bool is_last = child == shown.back() && folded.empty();
      draw_session(child, margin + (is_last ? "`- " : "+- "), margin + (is_last ? "   " : "|  "));
    }
    if (!folded.empty()) {
      lines_.push_back({margin + "`- " + on_one_line(folded), Tone::warning});
    }
  }

  /// Removes some of `children`, and says what they wait for.
  std::string fold_leaves(std::vector<int>& children) {
    std::map<std::string, std::size_t> shown;
    std::map<std::string, std::size_t> folded;
    std::size_t leaves = 0;
    if (children.size() <= most_leaves) {
      return "";
    }
    const std::size_t count = std::erase_if(children, [&](int child) {
      const std::string lock = seen_lock_in_words(*at(child).waits_for);
      const bool stays =
          below_[child] > 0 || (++shown[lock] <= most_leaves_for_a_lock && ++leaves <= most_leaves);
      if (!stays) {
        ++folded[lock];
      }
      return !stays;
    });
    if (count == 0) {
      return "";
    }
    return fmt::format("{} more wait for {}", count,
                       folded.size() == 1 ? folded.begin()->first : counted(folded.size(), "lock"));
  }

  [[nodiscard]] const SeenSession& at(int pid) const {
    return *monitor::session_with(snapshot_, pid);
  }

  const LockSnapshot& snapshot_;
  bool fold_;
  std::map<int, std::vector<int>> waiters_;
  std::map<int, std::vector<int>> children_;
  std::map<int, std::size_t> below_;
  std::set<int> placed_;
  std::vector<int> tops_;
  std::vector<TreeLine> lines_;
};

}  // namespace

std::vector<TreeLine> blocking_tree(const LockSnapshot& snapshot, bool fold) {
  return Forest{snapshot, fold}.draw();
}

}  // namespace unknot::tool
