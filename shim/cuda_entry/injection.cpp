// The driver calls the library named in CUDA_INJECTION64_PATH while the program initialises CUDA, before any
// context or graph exists.
#include "collector/base/errno_guard.h"
#include "shim/cuda/cuda_start.h"
#include "shim/entry/attach.h"
#include "shim/entry/lifecycle.h"
#include "shim/os/symbols.h"

namespace torchprof {

// If CUDA starts before torch is loaded, look_for_cuda() takes over at the first operator.
int initialize_injection() TORCHPROF_INTERPOSE("InitializeInjection");
int initialize_injection() {
  const ErrnoGuard guard;
  if (start_library().settings.cuda != CudaMode::kOff && is_preloaded() &&
      loaded_library("libtorch_cpu") != nullptr && attach())
    on_cuda_started();
  return 1;
}

}  // namespace torchprof
