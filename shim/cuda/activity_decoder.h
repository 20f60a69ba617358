// Turns CUPTI's activity buffers into our records. It reads only fields that have had one place in every
// version from 11.8 on, and lets CUPTI itself step from record to record, since their sizes differ.
#pragma once

#include <span>

#include "collector/recording/name_table.h"
#include "shim/cuda/cuda_calls.h"

namespace torchprof {

// Times are still CUPTI's.
struct ActivityBatch {
  std::vector<CudaCallRecord> calls;
  std::vector<DeviceEventRecord> events;
  std::vector<uint32_t> invalid;  // the correlations of records without usable times
  uint64_t unreadable = 0;        // at least this many records
};

void decode_activity(const Cupti& cupti, const CudaCalls& functions, NameTable& names,
                     std::span<uint8_t> buffer, ActivityBatch& batch);

}  // namespace torchprof
