// Gathers the lines of a stderr log, or of an error that was pasted, into entries.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "log/entry.hpp"
#include "log/envelope.hpp"
#include "log/labels.hpp"

namespace unknot::tool::logs {

class TextEntries {
 public:
  explicit TextEntries(EntrySink sink) : sink_(std::move(sink)) {}

  /// Returns the text that holds the time, if the line starts an entry. Throws UnknownLanguage.
  std::optional<std::string_view> add(const Envelope& line, std::size_t number);
  void finish();
  /// Whether this is a server's own file, with no entry about locks under way.
  [[nodiscard]] bool is_between_incidents() const {
    return gathering_.empty() && sources_.empty() && bare_source_.uses_two_spaces;
  }
  /// Whether anything so far looks like PostgreSQL's.
  [[nodiscard]] bool is_recognised() const { return is_recognised_; }

 private:
  /// What has been learned of one program's lines.
  struct Source {
    bool is_server = false;
    bool uses_tabs = false;
    bool uses_two_spaces = false;
    /// Of the last line with a label.
    std::optional<std::size_t> indent;
    std::size_t prefix_length = 0;
  };

  struct Gathering {
    Entry entry;
    std::string writer;
    std::string Entry::* field = &Entry::message;  ///< null while in one that is not kept
    bool is_open = true;
  };

  Source& source_of(const Envelope& line);
  Gathering* open_entry_of(const Envelope& line);
  static bool continues(const Envelope& line, const std::optional<LabelledLine>& labelled,
                        const Source& source);
  void learn(const Envelope& line, const LabelledLine& labelled, Source& source);
  void add_unlabelled(const Envelope& line, std::size_t number, const Source& source);
  void start_entry(const Envelope& line, const LabelledLine& labelled, std::size_t number);
  void start_field(const Envelope& line, const LabelledLine& labelled);
  void continue_field(const Envelope& line);
  void pass_on_entries();
  void settle_doubtful_entries();

  EntrySink sink_;
  Source bare_source_;
  std::map<std::string, Source, std::less<>> sources_;
  /// In the order in which they started, since writers' lines can be interleaved.
  std::deque<Gathering> gathering_;
  /// From sources that may be clients, repeating what a server in the same file has logged.
  std::vector<Entry> doubtful_;
  bool has_server_ = false;
  bool is_recognised_ = false;
};

}  // namespace unknot::tool::logs
