#include "shim/entry/library_start.h"

#include <pthread.h>

#include "collector/base/errno_guard.h"
#include "shim/entry/process_exit.h"
#include "shim/gpu/gpu.h"
#include "shim/spans/spans.h"

namespace torchprof {
namespace {

void register_hooks() {
  const ErrnoGuard guard;
  const Startup& start = startup();
  if (!start.settings.enable) return;
  if (start.settings.cuda) offer_to_cuda(start.library_path, {innermost_operator, leave_run_at_exit});
  // The top process must report even if it records nothing: its children may record and then call _exit.
  if (start.run.top == getpid() || start.is_publisher()) leave_run_at_exit();
}

[[gnu::constructor]] void on_load() { start_library(); }

}  // namespace

const Startup& start_library() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_hooks);
  return startup();
}

}  // namespace torchprof
