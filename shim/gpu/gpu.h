// The interface to GPU capture. shim/cuda implements it, or shim/no_cuda in a build without CUDA.
#pragma once

#include <string>

#include "collector/recording/gpu_records.h"

namespace torchprof {

// Callbacks from GPU capture into the layers above it. All may be called inside a CUPTI callback.
struct GpuHooks {
  // Switches the recording of CapturedCallRecords on or off, for all threads.
  void (*record_captured_calls)(bool on);
  CapturedCallId (*captured_call)();  // the call that is making a graph node on this thread
  void (*note_launch)(uint32_t correlation);
  void (*register_exit_handler)();
};

// Call at start-up. Sets the environment variables that make CUDA and NVTX call this library when they
// initialise. It makes no CUDA call, so a process that never uses CUDA pays nothing.
void register_with_cuda(const std::string& library_path, GpuHooks hooks);
// Call periodically after attach(), to notice a CUDA that initialised before torch, or without calling us.
void look_for_cuda();
// Call after anything that may have changed the controller's GpuNeed, without the controller's mutex.
void apply_gpu_need();
// Call after telling the controller of a marker, on that thread. Includes apply_gpu_need().
void after_marker();
// Call before PyTorch's Cuspy profiler first uses CUPTI. It does so in a way that cannot be interposed.
void make_way_for_cuspy();
bool gpu_data_is_pending();  // whether CUPTI may still hold GPU records of the last window
void finish_gpu();           // call at exit, to store the remaining GPU records

}  // namespace torchprof
