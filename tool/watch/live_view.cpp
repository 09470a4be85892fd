#include "watch/live_view.hpp"

#include <algorithm>
#include <future>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "monitor/snapshot.hpp"
#include "report/blocking_tree.hpp"
#include "report/json.hpp"
#include "report/terminal.hpp"
#include "report/watch_wording.hpp"
#include "watch/screen.hpp"
#include "watch/signal_session.hpp"

namespace unknot::tool::watch {
namespace {

constexpr std::chrono::milliseconds key_wait{50};
constexpr int control_c = 3;
constexpr int header_rows = 2;
constexpr int rows_of_a_session = 4;
constexpr std::string_view key_help =
    "up/down select  c cancel  t terminate  e expand  a all locks  q quit";

class LiveView {
 public:
  LiveView(monitor::Probe& probe, const ViewOptions& options)
      : probe_(probe),
        options_(options),
        snapshot_(monitor::take_snapshot(probe, options.all_locks)),
        screen_(options.colour) {
    lay_out();
  }

  void run() {
    while (true) {
      refresh_when_due();
      draw();
      const int key = screen_.next_key(key_wait);
      if (key == control_c || key == Screen::hung_up || (key == 'q' && !question_)) {
        return;
      }
      if (key != Screen::none) {
        message_.clear();
        question_ ? answer(key) : act_on(key);
      }
    }
  }

 private:
  /// It holds the session as it was shown, whatever has been drawn since.
  struct Question {
    SeenSession session;
    SessionSignal signal;
  };

  /// In the background, so that the keys work while the server does not.
  void refresh_when_due() {
    if (!next_.valid() && pg::has_passed(due_)) {
      next_ = std::async(std::launch::async, [this, all_locks = options_.all_locks] {
        return monitor::take_snapshot(probe_, all_locks);
      });
    }
    if (!next_.valid() || next_.wait_for(std::chrono::seconds{0}) != std::future_status::ready) {
      return;
    }
    due_ = pg::Clock::now() + options_.interval;
    try {
      snapshot_ = next_.get();
      trouble_.clear();
      lay_out();
    } catch (const Error& error) {
      trouble_ = "OUT OF DATE, reconnecting: " + on_one_line(error.message());
    }
  }

  void lay_out() {
    lines_ = blocking_tree(snapshot_, options_.fold);
    pids_.clear();
    for (const TreeLine& line : lines_) {
      if (line.pid) {
        pids_.push_back(*line.pid);
      }
    }
    move_selection(0);
  }

  void move_selection(int steps) {
    const auto selected = std::ranges::find(pids_, selected_);
    const auto place = selected == pids_.end() ? 0 : selected - pids_.begin() + steps;
    selected_.reset();
    if (!pids_.empty()) {
      selected_ = pids_[static_cast<std::size_t>(
          std::clamp<std::ptrdiff_t>(place, 0, std::ssize(pids_) - 1))];
    }
  }

  void act_on(int key) {
    const int page = std::max(screen_.height() / rows_of_a_session, 1);
    if (key == Screen::up || key == Screen::down) {
      move_selection(key == Screen::up ? -1 : 1);
    } else if (key == Screen::page_up || key == Screen::page_down) {
      move_selection(key == Screen::page_up ? -page : page);
    } else if (key == 'e') {
      options_.fold = !options_.fold;
      lay_out();
    } else if (key == 'a') {
      options_.all_locks = !options_.all_locks;
      due_ = {};
    } else if ((key == 'c' || key == 't') && selected_) {
      question_ = Question{*monitor::session_with(snapshot_, *selected_),
                           key == 'c' ? SessionSignal::cancel : SessionSignal::terminate};
    }
  }

  void answer(int key) {
    if (key == 'y' && next_.valid()) {
      next_.wait();  // there is one connection
    }
    message_ = key == 'y' ? signal_session(probe_, question_->session, question_->signal)
                          : "Nothing sent.";
    question_.reset();
    due_ = {};
  }

  void draw() {
    screen_.blank();
    screen_.write(0,
                  fmt::format("{} UTC  {}", iso_time(snapshot_.taken).substr(11, 8),
                              snapshot_headline(snapshot_)),
                  Tone::strong);
    screen_.write(1, trouble_.empty() ? hidden_note(snapshot_) : trouble_,
                  trouble_.empty() ? Tone::warning : Tone::bad);
    const int rows = std::max(screen_.height() - header_rows - 1, 1);
    scroll_to_selection(rows);
    for (int row = 0; row < rows && top_ + row < std::ssize(lines_); ++row) {
      const TreeLine& line = lines_.at(static_cast<std::size_t>(top_ + row));
      screen_.write(header_rows + row, line.text, line.tone, line.pid && line.pid == selected_);
    }
    screen_.write(screen_.height() - 1, footer(), question_ ? Tone::bad : Tone::plain, true);
  }

  /// The first line is a blank one.
  void scroll_to_selection(int rows) {
    const auto selected = std::ranges::find(lines_, selected_, &TreeLine::pid) - lines_.begin();
    top_ = std::max(top_, selected + std::min(rows_of_a_session, rows) - rows);
    top_ = std::max<std::ptrdiff_t>(std::min({top_, selected, std::ssize(lines_) - rows}), 1);
  }

  [[nodiscard]] std::string footer() const {
    if (!question_) {
      return message_.empty() ? std::string{key_help} : on_one_line(message_);
    }
    const SeenSession& session = question_->session;
    return on_one_line(fmt::format(
        "{} pid {}? y/n ({}, {})",
        question_->signal == SessionSignal::cancel ? "Cancel the query of" : "Terminate",
        session.pid, session.user, session.application));
  }

  monitor::Probe& probe_;
  ViewOptions options_;
  LockSnapshot snapshot_;
  std::future<LockSnapshot> next_;  // outlives the screen, which is so given back at once
  Screen screen_;
  pg::Deadline due_ = pg::Clock::now() + options_.interval;
  std::vector<TreeLine> lines_;
  std::vector<int> pids_;
  std::optional<int> selected_;
  std::ptrdiff_t top_ = 0;
  std::optional<Question> question_;
  std::string message_;
  std::string trouble_;
};

}  // namespace

void run_live_view(monitor::Probe& probe, const ViewOptions& options) {
  LiveView{probe, options}.run();
}

}  // namespace unknot::tool::watch
