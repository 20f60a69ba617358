// Copies a recording that its process may still be writing. The copy stands for one instant, and reads as the
// original would have at that instant.
#pragma once

#include "collector/reader/open_file.h"
#include "collector/reader/recording_reader.h"

namespace torchprof {

// `copy` is empty. Throws std::system_error.
void copy_recording(const RecordingInfo& info, const OpenFile& copy);

// The header for a copy of a running process's recording, which stands for `info.last_anchor`.
FileHeader header_of_live_copy(const RecordingInfo& info);

}  // namespace torchprof
