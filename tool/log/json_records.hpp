// The records in a JSON document of any size and layout, in constant memory.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "log/record.hpp"

namespace unknot::tool::logs {

class JsonRecords {
 public:
  /// Gives the text that follows, a piece at a time.
  using More = std::function<std::optional<std::string_view>()>;

  JsonRecords();
  JsonRecords(const JsonRecords&) = delete;
  JsonRecords& operator=(const JsonRecords&) = delete;
  ~JsonRecords();

  struct Outcome {
    bool is_whole = false;
    /// What follows the document in the last piece that was read.
    std::string_view rest{};
  };
  /// Reads the document that `start` begins, or holds whole if `more` is empty. One that is damaged
  /// gives the records before that.
  Outcome read(std::string_view start, const More& more, const RecordSink& sink);

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace unknot::tool::logs
