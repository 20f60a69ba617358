// A host that runs ahead of its GPU hides its own slow stretches. This works out how much of the GPU's idle
// time would go if some of the host's calls went, and it kept that lead. A rank's devices count as one.
#pragma once

#include "report/findings/evidence/repeated_calls.h"

namespace torchprof {

// A call into CUDA that returns only when the device has caught up, or that copies from pageable memory.
struct HoldingCall {
  const PlacedCall* placed = nullptr;
  bool waits = false;
  bool uploads = false;  // it is part of a copy to the device
  bool pageable = false;
};

// The main process's, in order.
std::vector<HoldingCall> holding_calls(const RuleContext& context);

// Whether the main process was seen to give a GPU work.
bool drives_gpu(const RuleContext& context);
// The same, with only the typical steps of which GPU figures are known.
RuleContext where_gpu_is_known(const RuleContext& context);
// When a DataLoader's fetch was under way on the loop's thread, one span each.
std::vector<SpanPlace> loops_fetches(const RuleContext& context);

// Sets each call's cost: the time after it that the GPU was starved of launches, up to the lead that it and
// the calls before it would give the host. The lead is lost at a wait that stays. `calls` are in order.
void charge_idle_time(const RuleContext& context, std::vector<BlamedCall>& calls);

}  // namespace torchprof
