// Ties the work of a CUDA graph's replay to the calls that were captured, and to the call that replayed it.
#pragma once

#include "report/read/recording/launch_spans.h"

namespace torchprof {

// Instantiating or cloning a graph copies its nodes. This follows a copy back to the node that was made
// first.
uint64_t original_node(const RecordedGpu& gpu, uint64_t node);

// Fills in the process's graph_captures, and the `captured_` fields of the events.
void add_captured_calls(const LaunchContext& context, GpuActivity& gpu);

// Repairs two faults of CUPTI. The kernels in a WHILE node lack their launch's correlation id. Before 13.1
// Update 1, a graph's kernels may also have wrong ids once tracing has been off and on again (kineto#1165).
// Such work goes to the graph launches in order. Adds a notice for replays whose work may be missing.
void tie_replays_to_launches(const IntervalSet& windows, const IntervalSet& pauses, bool subscribed_late,
                             GpuActivity& gpu, Profile& profile);

}  // namespace torchprof
