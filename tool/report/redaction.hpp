#pragma once

#include "model/record_result.hpp"

namespace unknot::tool {

/// Takes out all that may be real data: constants, keys, comments and their tags, the server's
/// error messages, and the text of source lines. Within a finding, equal values become the same $N.
void redact(RecordResult& result);
void redact(SitedSql& statement);

}  // namespace unknot::tool
