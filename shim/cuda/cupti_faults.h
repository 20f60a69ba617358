// The known faults of CUPTI, by version, each with the way round it. Two more rules hold for every version:
// cuptiFinalize is never called, and a request for a buffer is never declined.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace torchprof {

enum class Remedy : uint8_t {
  kSubscribeWhenCudaStarts,
  kEnableBeforeGraphCapture,
  kNeverDisable,
  kNeverDisableAfterGraphs,
  kKeepCallsAfterGraphs,  // between windows, only the records of device work are switched off
  kNoEventRecords,
};

struct CuptiFault {
  // As cuptiGetVersion gives them: 18 is 11.8 to 12.1, 22 is 12.4, 26 is 12.8, and 130001 is 13.0 Update 1.
  uint32_t first_version;
  uint32_t last_version;
  Remedy remedy;
};

constexpr auto kCuptiFaults = std::to_array<CuptiFault>({
    // Tracing a graph that was instantiated before CUPTI started can crash (pytorch#75504). Until 12.3,
    // setting the type of thread ids late is also a race.
    {0, 20, Remedy::kSubscribeWhenCudaStarts},
    // Switching tracing off after a graph's replay can hang (pytorch#135003).
    {0, 18, Remedy::kNeverDisableAfterGraphs},
    // Resource callbacks may not arrive until some activity has been enabled (CUDA.jl#2328).
    {22, 23, Remedy::kEnableBeforeGraphCapture},
    // A record of a CUDA event takes a timestamp on the device, which cannot be switched off.
    {26, 28, Remedy::kNoEventRecords},
    // Disabling kernel records can deadlock (NVIDIA's notes on 13.0 Update 1).
    {130000, 130000, Remedy::kNeverDisable},
    // Once the records of calls have been off and on again, an older graph's kernels have no records (a
    // comment in PyTorch's Cuspy). On hardware, 13.0 Update 1 did not have this fault.
    {0, 130000, Remedy::kKeepCallsAfterGraphs},
    {130002, UINT32_MAX, Remedy::kKeepCallsAfterGraphs},
    // The renderer repairs two further faults; see report/read/recording/graph_replays.h.
});

constexpr bool needs(Remedy remedy, uint32_t version) {
  return std::ranges::any_of(kCuptiFaults, [&](const CuptiFault& fault) {
    return fault.remedy == remedy && fault.first_version <= version && version <= fault.last_version;
  });
}

}  // namespace torchprof
