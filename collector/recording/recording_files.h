// Lists recordings and reads their headers. Unlike collector/reader, this is safe inside the profiled job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/recording/format.h"

namespace torchprof {

// Returns the file names of the recordings in a folder, oldest first. A non-empty `host` filters by host.
std::vector<std::string> recording_names(const std::string& folder, std::string_view host = {},
                                         std::string_view suffix = kRecordingSuffix);
// The same for recordings and sample files together.
std::vector<std::string> recorded_file_names(const std::string& folder, std::string_view host = {});
bool is_recorded_file(std::string_view name);
// The Unix time in a recording's file name, or 0.
Nanos creation_time(std::string_view name);

struct PeekedRecording {
  FileHeader header;
  bool alive;  // the writing process still has the file mapped
};
// Returns nullopt if the file cannot be read, or its header is not complete yet.
std::optional<PeekedRecording> peek_recording(const std::string& path);

// Overwrites a header field of a recording whose process has ended. Returns whether the write succeeded.
bool write_header_field(const std::string& path, size_t offset, const void* value, size_t bytes);

}  // namespace torchprof
