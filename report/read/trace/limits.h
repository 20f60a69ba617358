// Limits on imported traces. Each limit is far above real use, and bounds the time and memory that a damaged
// file can take. Strings have the same limit as in recordings, kMaxTextLength.
#pragma once

#include <cstddef>
#include <cstdint>

namespace torchprof {

// A file that exceeds these limits is rejected.
constexpr int kMaxJsonDepth = 200;
constexpr size_t kMaxRecordBytes = 32'000'000;         // one event, or one chunk of metadata
constexpr uint64_t kMaxExpansion = 200;                // gzip compression ratio; real traces have 10 to 35
constexpr uint64_t kFreeExpansionBytes = 100'000'000;  // kMaxExpansion applies only beyond this size

// Data that exceeds these limits is left out, with a notice.
constexpr size_t kMaxListLength = 1'000'000;  // bytes in one list, such as an operator's shapes
// A deeper stack is dropped whole: keeping only its outer frames would attribute time to the wrong line.
constexpr size_t kMaxStackDepth = 2000;

}  // namespace torchprof
