// Notices that torch is being loaded, long before its first operator. libc10 registers the CPU's allocator
// in one of its constructors, and this file interposes that call.
#include "collector/base/errno_guard.h"
#include "shim/entry/lifecycle.h"
#include "shim/observer/flyte_tasks.h"
#include "shim/observer/requests.h"
#include "shim/os/symbols.h"
#include "shim/python/api.h"
#include "shim/sampler/sampling.h"

#define SET_ALLOCATOR "_ZN3c1012SetAllocatorENS_10DeviceTypeEPNS_9AllocatorEh"

namespace torchprof {
namespace {

void on_torch_loaded() {
  if (!start_library().settings.enable || sampling_has_begun()) return;
  find_python();
  // The dynamic loader's lock is held, so waiting for the GIL could deadlock. Without it, the first operator
  // begins the sampling.
  const Python* py = python();
  if (py == nullptr || py->Py_IsInitialized() == 0 || py->PyGILState_Check() == 0) return;
  if (const GilGuard gil; gil) {
    begin_sampling();
    watch_flyte_tasks();
    hook_sockets();
  }
  register_exit_handler();
}

}  // namespace

void set_allocator(int8_t device, void* allocator, uint8_t priority) TORCHPROF_INTERPOSE(SET_ALLOCATOR);
void set_allocator(int8_t device, void* allocator, uint8_t priority) {
  const ErrnoGuard guard;
  reinterpret_cast<decltype(&set_allocator)>(original_definition(SET_ALLOCATOR, "libc10.so"))(
      device, allocator, priority);
  on_torch_loaded();
}

}  // namespace torchprof
