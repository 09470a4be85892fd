// The records in YAML, which gcloud prints by default and aws on request.
#pragma once

#include <string_view>

#include "log/line_reader.hpp"
#include "log/record.hpp"

namespace unknot::tool::logs {

/// By a file's first line, other than "---".
bool starts_yaml(std::string_view line);

/// Reads `first_line` and all that follows it. False if it is damaged, after the records up to
/// there.
bool read_yaml(std::string_view first_line, LineReader& lines, const RecordSink& sink);

}  // namespace unknot::tool::logs
