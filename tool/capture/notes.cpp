#include "capture/notes.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

namespace unknot::tool {
namespace {

constexpr std::size_t most_announced = 100'000;

}  // namespace

Notes::Notes(FileDescriptor file, SourceFiles sources)
    : file_(std::move(file)), sources_(std::move(sources)) {}

void Notes::watch(int backend) {
  const std::scoped_lock lock{mutex_};
  read_new_notes();  // an earlier process may have had this number
  backends_[backend] = {};
}

void Notes::forget(int backend) {
  const std::scoped_lock lock{mutex_};
  backends_.erase(backend);
}

SharedSite Notes::site_of_request(int backend, std::string_view sql) {
  const std::scoped_lock lock{mutex_};
  read_new_notes();
  Backend& state = backends_[backend];
  const auto own = std::ranges::find_if(
      state.announced, [&](const Announcement& one) { return sql.starts_with(one.start); });
  if (own == state.announced.end()) {
    return state.span;
  }
  SharedSite site = own->site;
  state.announced.erase(state.announced.begin(), std::next(own));
  return site;
}

SharedSite Notes::site_of_pending_request(int backend, std::string_view sql) {
  const std::scoped_lock lock{mutex_};
  read_new_notes();
  const auto state = backends_.find(backend);
  if (state == backends_.end()) {
    return nullptr;
  }
  const auto own = std::ranges::find_if(
      state->second.announced, [&](const Announcement& one) { return sql.starts_with(one.start); });
  return own != state->second.announced.end() ? own->site : state->second.span;
}

SharedSite Notes::site_in_tags(std::string_view sql) {
  const std::scoped_lock lock{mutex_};
  return sources_.site_in_tags(sql);
}

void Notes::read_new_notes() {
  if (file_.get() < 0) {
    return;
  }
  unfinished_line_ += file_.read_all();
  std::string_view unread = unfinished_line_;
  for (std::size_t end = unread.find('\n'); end != std::string_view::npos;
       end = unread.find('\n')) {
    take_note(unread.substr(0, end));
    unread.remove_prefix(end + 1);
  }
  unfinished_line_ = std::string{unread};
}

void Notes::take_note(std::string_view line) {
  try {
    const nlohmann::json note = nlohmann::json::parse(line);
    const auto backend = backends_.find(note.at("pid"));
    if (backend == backends_.end()) {
      return;
    }
    std::vector<Frame> frames;
    for (const nlohmann::json& frame : note.value("stack", nlohmann::json::array())) {
      frames.push_back({frame.at(0), frame.at(1), frame.at(2)});
    }
    const SharedSite site = sources_.site_of(frames, note.value("test", ""));
    if (!note.contains("sql")) {
      backend->second.span = site;
    } else if (backend->second.announced.size() < most_announced) {
      backend->second.announced.push_back({note.at("sql"), site});
    }
  } catch (const nlohmann::json::exception&) {
    // It may have ended any span, and no line is better than a wrong one.
    for (auto& [pid, backend] : backends_) {
      backend.span = nullptr;
    }
  }
}

}  // namespace unknot::tool
