// Says where GPU work comes from when no recorded operator does: the nodes of a CUDA graph, whose operators
// ran at its capture, and launches that the program makes itself, as through Triton.
#pragma once

#include "shim/spans/spans.h"

namespace torchprof {

// Call at the start of an operator if observer_config.in_graph_capture, whether or not a window is open.
void record_captured_operator(const RecordFunction* function, ThreadBuffer& buffer);

// These three are the GpuHooks of the same purpose. They never take the GIL.
void record_captured_calls(bool on);
CapturedCallId captured_call_of_launch();
void note_launch(uint32_t correlation);

}  // namespace torchprof
