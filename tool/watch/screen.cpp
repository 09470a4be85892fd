#include "watch/screen.hpp"

#include <array>
#include <clocale>
#include <cstdio>

#include <poll.h>

#include <unknot/error.hpp>

#include "report/terminal.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

namespace unknot::tool::watch {
namespace {

enum ColourPair : short { red = 1, green, yellow };

screen* open_terminal() {
  std::ignore = std::setlocale(LC_CTYPE, "");
  screen* terminal = newterm(nullptr, stdout, stdin);
  if (terminal == nullptr) {
    throw UsageError{{.message = "this terminal cannot show the live view",
                      .hint = "Set TERM, or use --once or --events."}};
  }
  return terminal;
}

bool has_hung_up() {
  pollfd input{.fd = fileno(stdin), .events = POLLIN, .revents = 0};
  return poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR | POLLNVAL)) != 0;
}

}  // namespace

Screen::Screen(bool colour) : terminal_(open_terminal()), window_(stdscr) {
  raw();
  noecho();
  curs_set(0);
  keypad(window_, true);
  set_escdelay(50);
  if (colour && start_color() == OK && use_default_colors() == OK) {
    init_pair(red, COLOR_RED, -1);
    init_pair(green, COLOR_GREEN, -1);
    init_pair(yellow, COLOR_YELLOW, -1);
  }
}

Screen::~Screen() {
  endwin();
  delscreen(terminal_);
}

int Screen::height() const {
  return getmaxy(window_);
}

void Screen::blank() {
  werase(window_);
}

void Screen::write(int row, std::string_view text, Tone tone, bool is_inverse) {
  const std::array<int, 5> styles{0, A_BOLD, COLOR_PAIR(red), COLOR_PAIR(green),
                                  COLOR_PAIR(yellow)};
  const auto width = static_cast<std::size_t>(std::max(getmaxx(window_), 4));
  if (wmove(window_, row, 0) == OK) {
    wclrtoeol(window_);  // wide characters can spill over from the row above
    wattrset(window_,
             styles.at(static_cast<std::size_t>(tone)) | (is_inverse ? int{A_REVERSE} : 0));
    waddstr(window_, shortened(printable(text), width).c_str());
  }
}

int Screen::next_key(std::chrono::milliseconds limit) {
  wtimeout(window_, static_cast<int>(limit.count()));
  switch (const int key = wgetch(window_)) {
    case KEY_UP:
      return up;
    case KEY_DOWN:
      return down;
    case KEY_PPAGE:
      return page_up;
    case KEY_NPAGE:
      return page_down;
    case KEY_RESIZE:
    case ERR:
      return has_hung_up() ? hung_up : none;
    default:
      return key;
  }
}

}  // namespace unknot::tool::watch
