// Lists recordings and reads their headers, with nothing that is unsafe inside the job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/recording/format.h"

namespace torchprof {

// The file names of the recordings in a folder, oldest first. With a `host`, only that host's.
std::vector<std::string> recording_names(const std::string& folder, std::string_view host = {});
// The Unix time in a recording's file name, or 0.
Nanos creation_time(std::string_view name);

struct PeekedRecording {
  FileHeader header;
  bool alive;  // its process still has it mapped
};
// Nothing if the file cannot be read, or is not yet a recording.
std::optional<PeekedRecording> peek_recording(const std::string& path);

// For the header of a recording whose process has ended. Returns whether the field was written.
bool write_header_field(const std::string& path, size_t offset, const void* value, size_t bytes);

}  // namespace torchprof
