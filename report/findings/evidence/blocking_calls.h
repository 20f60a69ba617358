// The calls in which the loop's thread waits, for the GPU or for its DataLoader.
#pragma once

#include "report/findings/evidence/repeated_calls.h"

namespace torchprof {

// A call into CUDA that returns only when the device has caught up, or that copies from pageable memory.
struct BlockingCall {
  const PlacedCall* placed = nullptr;
  bool waits = false;
  bool uploads = false;  // the call is part of a copy to the GPU
  bool pageable = false;
};

// Returns the blocking calls of the main process's loop, in time order.
std::vector<BlockingCall> blocking_calls(const RuleContext& context);

// Whether any GPU work of the main process was recorded.
bool drives_gpu(const RuleContext& context);
// Returns `context` restricted to the typical steps that have GPU data, or unchanged without GPU work.
RuleContext with_gpu_data_only(const RuleContext& context);
// Returns one span for each DataLoader fetch on the loop's thread.
std::vector<SpanPlace> loop_fetches(const RuleContext& context);

}  // namespace torchprof
