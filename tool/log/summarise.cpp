#include "log/summarise.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>

#include <fmt/format.h>

#include <unknot/error.hpp>

#include "log/entry_reader.hpp"
#include "log/incidents.hpp"
#include "log/line_reader.hpp"

namespace unknot::tool::logs {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t lines_between_reports = 1U << 14U;

struct LogFile {
  std::string path;
  std::uint64_t size = 0;
  /// Other kinds of file are expected there.
  bool is_from_folder = false;
};

std::uint64_t size_of(const fs::path& path) {
  std::error_code failure;
  const std::uint64_t size = fs::file_size(path, failure);
  return failure ? 0 : size;
}

/// The oldest first, since the names of rotated logs sort the other way.
std::vector<LogFile> files_under(const std::string& folder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> found;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
      if (entry.is_regular_file()) {
        found.emplace_back(entry.last_write_time(), entry.path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw UsageError{{.message = fmt::format("cannot list {}: {}", folder, error.code().message()),
                      .hint = "Name the log files that you may read."}};
  }
  std::ranges::sort(found);
  std::vector<LogFile> files;
  files.reserve(found.size());
  for (const auto& [written, path] : found) {
    files.push_back({path, size_of(path), true});
  }
  return files;
}

std::vector<LogFile> files_in(const std::vector<std::string>& paths) {
  std::vector<LogFile> files;
  for (const std::string& path : paths) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      std::ranges::move(files_under(path), std::back_inserter(files));
    } else {
      files.push_back({path, size_of(path)});
    }
  }
  return files;
}

UsageError not_a_log(const std::string& problem) {
  return UsageError{
      {.message = problem,
       .hint = "Give it a server's log (stderr, csvlog, jsonlog or syslog; in UTF-8; plain or "
               "gzipped), or an error pasted from a client."}};
}

UsageError in_unknown_language(const std::string& place, const UnknownLanguage& evidence) {
  std::vector<std::string_view> names;
  for (const Language& language : languages()) {
    names.push_back(language.name);
  }
  return UsageError{
      {.message = fmt::format("{} is in a language that unknot does not know", place),
       .detail = evidence.what(),
       .hint = fmt::format("It reads {}, in UTF-8. Set lc_messages = 'C' on the server.",
                           fmt::join(names, ", "))}};
}

/// Lines that are a server's, in words that unknot does not know. A few among many that it does
/// know are damage, such as two writes run together.
class StrangeLines {
 public:
  void note_known_entry() { ++known_entries_; }

  void note(const std::string& place, const UnknownLanguage& evidence) {
    if (count_++ == 0) {
      first_place_ = place;
      first_ = evidence;
    }
    if (count_ >= enough_to_judge) {
      require_known_language();
    }
  }

  void require_known_language() const {
    if (first_ && count_ >= known_entries_) {
      throw in_unknown_language(first_place_ + ',', *first_);
    }
  }

  [[nodiscard]] std::optional<std::string> in_words() const {
    if (!first_) {
      return std::nullopt;
    }
    return fmt::format(
        "Lines that are damaged or in another language: {}, starting at {}. The "
        "counts may be low.",
        count_, first_place_);
  }

 private:
  static constexpr std::size_t enough_to_judge = 1000;

  std::size_t count_ = 0;
  std::size_t known_entries_ = 0;
  std::string first_place_;
  std::optional<UnknownLanguage> first_;
};

class LogSet {
 public:
  LogSet(const std::vector<LogFile>& files, const LogOptions& options)
      : options_(options), tally_(options.window), incidents_(tally_, options.namer) {
    for (const LogFile& file : files) {
      total_bytes_ += file.size;
    }
  }

  void read(const LogFile& file) {
    const std::string name = file.path == "-" ? "standard input" : file.path;
    LineReader lines{file.path};
    StrangeLines strange;
    EntryReader entries{[&](const Entry& entry) {
      strange.note_known_entry();
      incidents_.add(entry, name);
    }};
    for (bool is_read = false; !is_read;) {
      try {
        read_lines(lines, entries);
        is_read = true;
      } catch (const UnknownLanguage& evidence) {
        strange.note(fmt::format("{}, line {}", name, entries.lines()), evidence);
      }
    }
    strange.require_known_language();
    if (const auto note = strange.in_words()) {
      is_complete_ = false;
      notes_.push_back(*note);
    }
    bytes_done_ += file.size;

    if (const std::string damage = lines.damage(); !damage.empty()) {
      if (!entries.is_recognised()) {
        throw not_a_log(fmt::format("cannot read {}: {}", name, damage));
      }
      is_complete_ = false;
      notes_.push_back(fmt::format("{} is damaged after line {} ({}), so the counts may be low.",
                                   name, entries.lines(), damage));
    }
    if (entries.is_recognised()) {
      ++files_read_;
      note_if_twin(file.path);
      span_.include(entries.span().first);
      span_.include(entries.span().last);
    } else if (entries.is_blank() || file.is_from_folder) {
      skipped_.push_back(name);
    } else {
      throw not_a_log(name + " is not a PostgreSQL log");
    }
  }

  LogSummary finish() && {
    if (files_read_ == 0) {
      throw not_a_log(skipped_.empty() ? "there is no file in that folder"
                                       : "no PostgreSQL log was found: " + skipped_in_words());
    }
    incidents_.finish();
    LogSummary summary = std::move(tally_).finish();
    summary.span.include(span_.first);
    summary.span.include(span_.last);
    summary.files = files_read_;
    summary.is_complete = is_complete_;
    std::ranges::move(notes_, std::back_inserter(summary.notes));
    if (!skipped_.empty()) {
      summary.notes.push_back(fmt::format("Skipped: {}.", skipped_in_words()));
    }
    return summary;
  }

 private:
  void read_lines(LineReader& lines, EntryReader& entries) const {
    while (const std::optional<std::string_view> line = lines.next()) {
      entries.add(*line);
      if (entries.lines() % lines_between_reports == 0 && options_.on_progress) {
        options_.on_progress(bytes_done_ + lines.bytes_read(), total_bytes_);
      }
    }
    entries.finish();
  }

  void note_if_twin(const fs::path& path) {
    const bool is_destination =
        path.extension() == ".log" || path.extension() == ".csv" || path.extension() == ".json";
    if (is_destination && !stems_.insert(path.parent_path() / path.stem()).second &&
        !std::exchange(has_twins_, true)) {
      notes_.push_back(fmt::format(
          "{} has a twin under the same name. If the server logs to both, each event is counted "
          "twice: name only one kind of file.",
          path.string()));
    }
  }

  [[nodiscard]] std::string skipped_in_words() const {
    constexpr std::size_t most_named = 5;
    const std::size_t named = std::min(skipped_.size(), most_named);
    return fmt::format(
        "{}{} {} empty or something else", fmt::join(std::span{skipped_}.first(named), ", "),
        named < skipped_.size() ? fmt::format(" and {} more", skipped_.size() - named) : "",
        named == 1 ? "is" : "are");
  }

  const LogOptions& options_;
  Tally tally_;
  Incidents incidents_;
  std::uint64_t total_bytes_ = 0;
  std::uint64_t bytes_done_ = 0;
  std::size_t files_read_ = 0;
  bool is_complete_ = true;
  bool has_twins_ = false;
  std::set<fs::path> stems_;
  TimeSpan span_;
  std::vector<std::string> notes_;
  std::vector<std::string> skipped_;
};

}  // namespace

LogSummary summarise(const std::vector<std::string>& paths, const LogOptions& options) {
  const std::vector<LogFile> files = files_in(paths);
  LogSet logs{files, options};
  for (const LogFile& file : files) {
    logs.read(file);
  }
  return std::move(logs).finish();
}

}  // namespace unknot::tool::logs
