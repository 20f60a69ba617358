#include "shim/attach.h"

#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include "collector/errno_guard.h"
#include "shim/observer.h"
#include "shim/process_exit.h"
#include "shim/process_recording.h"
#include "shim/standard_error.h"
#include "shim/startup.h"
#include "shim/symbols.h"

#define STEP_CALLBACKS "_ZN2at16getStepCallbacksENS_11RecordScopeE"
#define STEP_CALLBACKS_UNLESS_EMPTY "_ZN2at27getStepCallbacksUnlessEmptyENS_11RecordScopeE"

namespace torchprof {
namespace {

// The result comes back through a hidden pointer, hence the shape of this signature.
using StepCallbacks = void*(void* result, uint8_t scope);
std::atomic<StepCallbacks*> real_step_callbacks;
std::atomic<StepCallbacks*> real_step_callbacks_unless_empty;

std::atomic<bool> attached;
bool profiling;
// Set while this thread attaches, which calls back into the functions below.
[[gnu::tls_model("initial-exec")]] thread_local const std::optional<LibTorch>* attaching;

void attach_once() {
  if (!startup().settings.enable) return;
  // Said now in case no report is ever made; a launcher has already checked them.
  for (const std::string& line : startup().refused_settings) say(line + ". It is ignored.");
  if (!attaching->has_value())
    return say("this PyTorch is not supported (2.1 or later is). Nothing is recorded.");
  const LibTorch& torch = **attaching;
  prepare_recording(torch.autograd_thread);
  // Handlers run newest first, so this one comes before most of LibTorch's destructors.
  std::atexit(leave_run);
  observe_torch(torch);
  profiling = true;
}

}  // namespace

bool attach() {
  if (attached.load(std::memory_order_acquire)) return profiling;
  if (attaching != nullptr) return false;
  const ErrnoGuard guard;
  // Look-ups come before the lock: a thread that waits for it may be in dlopen, holding the loader's.
  real_step_callbacks = reinterpret_cast<StepCallbacks*>(hidden_definition(STEP_CALLBACKS));
  real_step_callbacks_unless_empty =
      reinterpret_cast<StepCallbacks*>(hidden_definition(STEP_CALLBACKS_UNLESS_EMPTY));
  startup();
  const std::optional<LibTorch> torch = find_libtorch();
  attaching = &torch;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, attach_once);
  attaching = nullptr;
  attached.store(true, std::memory_order_release);
  return profiling;
}

// These never filter what they return: the program's own observers depend on it.
void* step_callbacks(void* result, uint8_t scope) TORCHPROF_INTERPOSE(STEP_CALLBACKS);
void* step_callbacks(void* result, uint8_t scope) {
  if (!attached.load(std::memory_order_acquire)) attach();
  return real_step_callbacks.load(std::memory_order_relaxed)(result, scope);
}

void* step_callbacks_unless_empty(void* result, uint8_t scope)
    TORCHPROF_INTERPOSE(STEP_CALLBACKS_UNLESS_EMPTY);
void* step_callbacks_unless_empty(void* result, uint8_t scope) {
  if (!attached.load(std::memory_order_acquire)) attach();
  return real_step_callbacks_unless_empty.load(std::memory_order_relaxed)(result, scope);
}

}  // namespace torchprof
