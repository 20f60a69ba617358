// How much a trace may hold. Each limit is far above real use, and bounds the time and memory that a damaged
// or absurd file can take. A string's is the recording's own, kMaxTextLength.
#pragma once

#include <cstddef>
#include <cstdint>

namespace torchprof {

// Past these, the file is refused.
constexpr int kMaxJsonDepth = 200;
constexpr size_t kMaxRecordBytes = 32'000'000;  // one event, or one piece of metadata
constexpr uint64_t kMaxExpansion = 200;         // of gzip data; real traces have 10 to 35
constexpr uint64_t kFreeExpansionBytes = 100'000'000;

// Past these, something is left out, with a notice.
constexpr size_t kMaxListLength = 1'000'000;  // such as an operator's shapes
// A stack is whole or absent, since its outer part would blame the wrong line.
constexpr size_t kMaxStackDepth = 2000;

}  // namespace torchprof
