// Rejects values that no real recording can contain. Code that uses a Recording can therefore add times and
// sizes, and index by device, without overflow checks. docs/reference/limits.md states the limits.
#pragma once

#include "collector/reader/recording_reader.h"

namespace torchprof {

bool has_possible_header(const RecordingInfo& info);

// Returns whether any record was dropped.
bool drop_impossible_records(Recording& recording);

}  // namespace torchprof
