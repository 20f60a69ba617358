#include "shim/observer/imports.h"

#include <algorithm>

#include "collector/base/errno_guard.h"
#include "collector/recording/format.h"
#include "shim/gpu/gpu.h"
#include "shim/observer/compilations.h"
#include "shim/observer/compiled_code.h"
#include "shim/observer/flyte_tasks.h"
#include "shim/observer/inference_servers.h"
#include "shim/observer/notebook_cells.h"
#include "shim/observer/requests.h"
#include "shim/python/calls.h"
#include "shim/python/layout.h"

namespace torchprof {
namespace {

std::atomic<const ssize_t*> module_count;  // points to the size field of sys.modules
std::atomic<ssize_t> modules_seen;

// Every use of Cuspy through torch.profiler begins with its configuration.
FunctionHook cuspy_hook{"torch.profiler.profiler", "CuspyConfig.__init__"};

PyObject* configure_cuspy(PyObject* function, PyObject* const* arguments, size_t count, PyObject* keywords) {
  make_way_for_cuspy();
  return cuspy_hook.original(function, arguments, count, keywords);
}

[[gnu::noinline]] void examine_modules() {
  if (python() == nullptr) return;
  const ErrnoGuard guard;
  const GilGuard gil;
  if (!gil) return;
  // Leak the reference to sys.modules, so that its size can be read even after Python is finalised.
  const auto* count = reinterpret_cast<const ssize_t*>(
      reinterpret_cast<const char*>(imported_modules().leak()) + in_object(kObjectLength));
  module_count = count;
  const ssize_t seen = *count;
  const std::array settled = {hook_compiler(), hook_graphs(), cuspy_hook.set(configure_cuspy),
                              hook_inference_servers()};
  record_generated_files();
  hook_sockets();
  find_notebook();
  watch_flyte_tasks();
  if (imported_modules().item("torch.profiler._cuspy.core")) make_way_for_cuspy();
  if (std::ranges::all_of(settled, std::identity())) modules_seen = seen;
}

}  // namespace

// The count is read without the GIL. A stale value only causes an extra check, or delays one.
[[gnu::hot]] void look_for_imports() {
  const ssize_t* count = module_count.load(std::memory_order_relaxed);
  if (count == nullptr || load_acquire(*count) != modules_seen.load(std::memory_order_relaxed))
    examine_modules();
  record_new_cells();
}

}  // namespace torchprof
