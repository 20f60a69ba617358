// Copies a recording that its process may still be writing. The copy is a consistent snapshot: reading it
// gives the same result as reading the original at the time of the snapshot.
#pragma once

#include "collector/reader/open_file.h"
#include "collector/reader/recording_reader.h"

namespace torchprof {

// `copy` must be an empty file. Throws std::system_error.
void copy_recording(const RecordingInfo& info, const OpenFile& copy);

// Returns the header for a snapshot of a running process's recording, taken at `info.last_anchor`.
FileHeader header_of_live_copy(const RecordingInfo& info);

}  // namespace torchprof
