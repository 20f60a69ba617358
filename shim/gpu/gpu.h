// The interface to GPU capture. shim/cuda implements it, or shim/no_cuda in a build without CUDA.
#pragma once

#include <string>

#include "collector/recording/format.h"

namespace torchprof {

// Callbacks from GPU capture into the layers above it. Both may be called inside a CUPTI callback.
struct GpuHooks {
  NameId (*innermost_operator)();
  void (*register_exit_handler)();
};

// Call at start-up. Sets the environment variables that make CUDA and NVTX call this library when they
// initialise. It makes no CUDA call, so a process that never uses CUDA pays nothing.
void register_with_cuda(const std::string& library_path, GpuHooks hooks);
// Call periodically after attach(). Starts capture if CUDA initialised before torch, or without calling us.
void look_for_cuda();
// Call after anything that may have changed the controller's GpuPhase, without the controller's mutex.
void apply_gpu_phase();
bool gpu_data_is_pending();  // whether CUPTI may still hold GPU records of the last window
void finish_gpu();           // call at exit, to store the remaining GPU records

}  // namespace torchprof
