// csvlog, however it was saved again, and exports with a header. It reads line by line, so as to
// survive a record that is cut short and lines that are no record.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "log/record.hpp"

namespace unknot::tool::logs {

class CsvRecords {
 public:
  explicit CsvRecords(RecordSink sink) : sink_(std::move(sink)) {}

  /// False if the line is no part of a record.
  bool add(std::string_view line);
  /// Takes it for a header if it names a message.
  bool try_header(std::string_view line);
  void finish();

  /// Whether the next line will be taken as it is, with no wrapper.
  [[nodiscard]] bool expects_more() const { return in_quotes_ || has_header_; }
  [[nodiscard]] bool is_in_record() const { return in_quotes_; }

 private:
  bool start_csvlog(std::string_view line);
  /// False if `text` cannot be the next part of the record.
  bool read_fields(std::string_view text);
  void begin();
  void keep(std::string_view text);

  RecordSink sink_;
  std::vector<Field> columns_;
  char separator_ = ',';
  bool has_header_ = false;
  std::vector<std::string> cells_;  // reused; only the first `count_` are this record's
  std::size_t count_ = 0;
  bool in_quotes_ = false;
  Record record_;
};

}  // namespace unknot::tool::logs
