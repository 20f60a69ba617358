// Streams a Chrome trace as packed records, holding only a few chunks of it at a time.
#pragma once

#include <filesystem>

#include "report/read/trace/flattener.h"

namespace torchprof {

struct TraceFaults : TextFaults {
  bool cut_short = false;
};

// Thrown for a file that is not a trace at all, as opposed to a damaged trace.
struct NotATrace : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr size_t kTraceChunkBytes = 1 << 17;

// Throws NotATrace or std::runtime_error, naming the file and the cause. The records do not depend on
// `chunk_bytes`; 0 makes a single parser read the whole file.
TraceFaults stream_trace(const std::filesystem::path& path, const std::function<void(PackedRecords)>& take,
                         size_t chunk_bytes = kTraceChunkBytes);

}  // namespace torchprof
