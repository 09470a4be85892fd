// csvlog and jsonlog, whose entries come as records of fields.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "log/entry.hpp"

namespace unknot::tool::logs {

/// Reads records line by line, and survives those that are cut short.
class CsvRecords {
 public:
  explicit CsvRecords(EntrySink sink) : sink_(std::move(sink)) {}

  enum class Line { other, first, further };
  /// Throws UnknownLanguage.
  Line add(std::string_view line, std::size_t number);
  void finish();

 private:
  bool start(std::string_view line, std::size_t number);
  /// False if `text` cannot be the next part of the record.
  bool read_fields(std::string_view text);
  void keep(std::string_view text);

  EntrySink sink_;
  std::optional<Entry> entry_;  ///< empty while in a record that is not about locks
  std::size_t column_ = 0;
  bool in_quotes_ = false;
};

/// Returns the record's time, or nothing if the line is not jsonlog's. Throws UnknownLanguage.
std::optional<std::string_view> read_json_record(std::string_view line, std::size_t number,
                                                 const EntrySink& sink);

/// The line inside a record of Docker's json-file driver.
std::optional<std::string> line_in_docker_record(std::string_view line);

}  // namespace unknot::tool::logs
