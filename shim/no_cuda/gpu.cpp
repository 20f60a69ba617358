// With TORCHPROF_CUDA=OFF nothing is captured, and a notice says so if the program loaded the CUDA driver.
#include "shim/gpu/gpu.h"

#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"

namespace torchprof {

void register_with_cuda(const std::string& /*library_path*/, GpuHooks /*hooks*/) {}
void look_for_cuda() {}
void apply_gpu_need() {}
void after_marker() {}
void make_way_for_cuspy() {}
bool gpu_data_is_pending() { return false; }

void finish_gpu() {
  if (startup().settings.cuda != CudaMode::kOff && loaded_library("libcuda.so") != nullptr)
    add_notice("There is no GPU data: this torchprof was built without CUDA.");
}

}  // namespace torchprof
