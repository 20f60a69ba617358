// What the rest of the library asks of GPU capture. It is in cuda/, or in no_cuda/ for a build without it.
#pragma once

#include <string>

#include "collector/recording/format.h"

namespace torchprof {

// What GPU capture needs from the layers above it. Both may be called inside a CUPTI callback.
struct GpuHooks {
  NameId (*innermost_operator)();
  void (*register_exit_handler)();
};

// At start-up: sets the variables by which CUDA and NVTX call this library when the program starts them. It
// makes no CUDA call, so a process that never uses CUDA pays nothing.
void offer_to_cuda(const std::string& library_path, GpuHooks hooks);
// Now and then, once torch is attached: starts capture if CUDA began first, or without calling us.
void look_for_cuda();
// After anything that may have moved the controller on. Not with its lock held.
void follow_gpu_phase();
// Whether the last window's GPU records may still be in CUPTI's hands.
bool gpu_data_is_on_its_way();
// At exit: stores what is left.
void finish_gpu();

}  // namespace torchprof
