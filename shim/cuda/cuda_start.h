// What the entry points of shim/cuda_entry report. gpu.cpp decides what follows from each event.
#pragma once

namespace torchprof {

// Call after attaching to LibTorch. Makes no CUDA call. Only the first call has an effect.
void on_cuda_started();
// Call around the CUDA runtime's calls. The first returns the result of begin_graph_capture().
bool before_graph_capture(const void* stream);
void after_graph_capture(const void* stream);

}  // namespace torchprof
