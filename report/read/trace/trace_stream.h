// Streams a Chrome trace as packed records, holding only a few pieces of it at a time.
#pragma once

#include <filesystem>

#include "report/read/trace/flattener.h"

namespace torchprof {

struct TraceFaults : TextFaults {
  bool cut_short = false;
};

// The file is something else altogether, as opposed to a damaged trace.
struct NotATrace : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr size_t kPieceBytes = 1 << 17;

// Throws NotATrace or std::runtime_error, naming the file and the cause. The records are the same whatever
// `piece_bytes` is; with 0, one parser reads the whole file.
TraceFaults stream_trace(const std::filesystem::path& path, const std::function<void(PackedRecords)>& take,
                         size_t piece_bytes = kPieceBytes);

}  // namespace torchprof
