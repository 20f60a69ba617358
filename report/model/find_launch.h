// Matches a kernel, copy or memset to the CUDA call that launched it.
#pragma once

#include "report/model/gpu.h"

namespace torchprof {

// Correlation ids wrap around in a long run, so calls are ordered by id and then by time.
inline std::pair<uint64_t, Nanos> launch_order(const CudaCall& call) {
  return {call.correlation, call.start};
}

// Returns the element of `calls` that launched the event, or null. `call_of` gives an element's CudaCall, and
// the elements must be in launch_order().
template <typename Element, typename CallOf = std::identity>
const Element* find_launch(const std::vector<Element>& calls, const DeviceEvent& event, CallOf call_of = {}) {
  // A device's clock is only fitted to the host's, so an event can seem to start before its launch.
  constexpr std::chrono::seconds kMaxSkew(1);
  // No launch waits this long, so an older call with the same id is from before the ids wrapped.
  constexpr std::chrono::minutes kMaxDelay(10);
  const auto after =
      std::ranges::upper_bound(calls, std::pair(event.correlation, event.start), {},
                               [&](const Element& each) { return launch_order(call_of(each)); });
  const auto if_same_id = [&](const Element& each) {
    return event.correlation != 0 && call_of(each).correlation == event.correlation ? &each : nullptr;
  };
  const Element* earlier = after != calls.begin() ? if_same_id(*(after - 1)) : nullptr;
  const Element* later = after != calls.end() ? if_same_id(*after) : nullptr;
  if (earlier != nullptr && event.start - call_of(*earlier).start < kMaxDelay) return earlier;
  return later != nullptr && call_of(*later).start - event.start < kMaxSkew ? later : earlier;
}

}  // namespace torchprof
