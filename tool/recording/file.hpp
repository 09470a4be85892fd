// A recording as a file: see "The recording file" in docs/architecture.md.
#pragma once

#include <string>

#include "recording/recording.hpp"

namespace unknot::tool {

/// Only its owner can read the file.
void save_recording(const Recording& recording, const std::string& path);

/// Throws UsageError if the file is no recording, is cut or damaged, or is of a later format.
Recording load_recording(const std::string& path);

}  // namespace unknot::tool
