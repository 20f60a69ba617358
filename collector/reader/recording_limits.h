// What no real recording holds. The reader leaves such records out, so that whatever works on a Recording can
// add its times and sizes, and make a table of its devices, without a check. docs/reference/limits.md states
// the limits.
#pragma once

#include "collector/reader/recording_reader.h"

namespace torchprof {

bool has_possible_header(const RecordingInfo& info);

// Returns whether any went.
bool drop_impossible_records(Recording& recording);

}  // namespace torchprof
