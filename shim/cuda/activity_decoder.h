// Converts CUPTI's activity buffers to our records. It reads only fields whose offsets are the same in every
// version since 11.8, and lets CUPTI iterate over the records, because their sizes vary by version.
#pragma once

#include <set>
#include <span>

#include "collector/recording/gpu_records.h"
#include "collector/recording/name_table.h"
#include "shim/cuda/cuda_calls.h"

namespace torchprof {

// The times in a batch are CUPTI timestamps, not yet converted to ticks.
struct ActivityBatch {
  std::vector<CudaCallRecord> calls;
  std::vector<DeviceEventRecord> events;
  std::vector<EventUseRecord> event_uses;
  std::vector<uint32_t> launches;  // the correlation ids of the calls that queued work
  std::set<uint32_t> replays;      // those that replayed a CUDA graph
  std::vector<uint32_t> invalid;   // the correlation ids of records without usable times
  uint64_t unreadable = 0;         // a lower bound on the number of records lost
};

void decode_activity(const Cupti& cupti, const CudaCalls& functions, NameTable& names,
                     std::span<uint8_t> buffer, ActivityBatch& batch);

}  // namespace torchprof
