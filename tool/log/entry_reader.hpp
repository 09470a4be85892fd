// Turns the lines of one file into entries. Each line shows its own format, so none is asked for.
#pragma once

#include <string>
#include <string_view>

#include "log/records.hpp"
#include "log/text_entries.hpp"

namespace unknot::tool::logs {

class EntryReader {
 public:
  explicit EntryReader(const EntrySink& sink) : sink_(sink), text_(sink), csv_(sink) {}

  /// Throws UnknownLanguage.
  void add(std::string_view line);
  void finish();

  [[nodiscard]] std::size_t lines() const { return lines_; }
  [[nodiscard]] bool is_blank() const { return is_blank_; }
  [[nodiscard]] bool is_recognised() const { return has_records_ || text_.is_recognised(); }
  /// Of the first entry and the last.
  [[nodiscard]] TimeSpan span() const;

 private:
  bool passes_over_traffic(std::string_view line);
  void add_opened(const Envelope& line);
  void add_unsplit(Envelope line);
  void note_time(std::optional<std::string_view> text);

  EntrySink sink_;
  TextEntries text_;
  CsvRecords csv_;
  std::size_t lines_ = 0;
  bool is_blank_ = true;
  bool has_records_ = false;
  std::string first_time_;
  std::string last_time_;
};

}  // namespace unknot::tool::logs
