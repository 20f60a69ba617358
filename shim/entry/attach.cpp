#include "shim/entry/attach.h"

#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include "collector/base/errno_guard.h"
#include "shim/entry/lifecycle.h"
#include "shim/observer/observer.h"
#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"
#include "shim/process/standard_error.h"
#include "shim/python/api.h"
#include "shim/reporting/background_report.h"
#include "shim/sampler/operator_site.h"
#include "shim/sampler/sampler.h"
#include "shim/spans/span_edges.h"
#include "shim/torch/callback_lists.h"
#include "shim/torch/collectives.h"

#define HAS_CALLBACKS "_ZN2at12hasCallbacksEv"

namespace torchprof {
namespace {

std::atomic<GetCallbacks*> real_step_callbacks;
std::atomic<GetCallbacks*> real_step_callbacks_unless_empty;
std::atomic<bool (*)()> real_has_callbacks;

std::atomic<bool> attached;
bool profiling;
// Set while this thread is in attach(), because attaching re-enters the interposed functions below.
[[gnu::tls_model("initial-exec")]] thread_local const std::optional<LibTorch>* attaching;

void attach_once() {
  if (!startup().settings.enable) return;
  // Print these now, in case no report is ever made. Under a launcher, they have already been checked.
  for (const std::string& line : startup().refused_settings) print_message(line + ". It is ignored.");
  if (!attaching->has_value())
    return print_message(
        "this version of PyTorch is not supported (2.1 or later is needed). Nothing is recorded.");
  const LibTorch& torch = **attaching;
  prepare_recording(torch.autograd_thread, {watch_operators, start_background_report});
  prepare_span_edges(torch);
  observe_torch(torch);
  anomaly_mode = torch.anomaly_mode;
  // Exit handlers run in reverse order of registration, so these run before most of LibTorch's destructors.
  std::atexit(withdraw_callbacks);
  register_exit_handler();
  profiling = true;
}

[[gnu::noinline]] void poll_and_call(const std::atomic<GetCallbacks*>& real, void* result, uint8_t scope) {
  if (&real == &real_step_callbacks) confirm_interposition();
  ScheduleController* controller = attach() && open_recording() != nullptr ? this_controller.load() : nullptr;
  if (controller == nullptr || !poll_schedule(*controller)) return call_into(result, real.load(), scope);
  // After callbacks are switched, this call takes a PyTorch lock. Our mutex prevents a fork while it is held.
  controller->mutex().lock();
  call_into(result, real.load(), scope);
  controller->mutex().unlock();
}

[[gnu::always_inline]] inline void call(const std::atomic<GetCallbacks*>& real, void* result, uint8_t scope) {
  const ScheduleController* controller = this_controller.load(std::memory_order_acquire);
  note_operator_site();
  if (controller == nullptr || is_poll_due(*controller)) [[unlikely]] {
    return poll_and_call(real, result, scope);
  }
  call_into(result, real.load(std::memory_order_relaxed), scope);
}

}  // namespace

bool attach() {
  if (attached.load(std::memory_order_acquire)) return profiling;
  if (attaching != nullptr) return false;
  const ErrnoGuard guard;
  // Resolve symbols before pthread_once: a thread that waits there may be in dlopen, holding the loader lock.
  real_step_callbacks = reinterpret_cast<GetCallbacks*>(original_definition(STEP_CALLBACKS));
  real_step_callbacks_unless_empty =
      reinterpret_cast<GetCallbacks*>(original_definition(STEP_CALLBACKS_UNLESS_EMPTY));
  real_has_callbacks = reinterpret_cast<bool (*)()>(original_definition(HAS_CALLBACKS));
  start_library();
  find_python();
  find_collective_functions();
  const std::optional<LibTorch> torch = find_libtorch();
  attaching = &torch;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, attach_once);
  attaching = nullptr;
  attached.store(true, std::memory_order_release);
  return profiling;
}

// These functions only add to PyTorch's result, because the program's own observers depend on the rest of it.
HiddenResult step_callbacks(uint8_t scope) TORCHPROF_INTERPOSE(STEP_CALLBACKS);
[[gnu::hot]] HiddenResult step_callbacks(uint8_t scope) {
  return HiddenResult([scope](void* result) {
    call(real_step_callbacks, result, scope);
    if (injector.wants(scope)) injector.inject(*static_cast<StepCallbacks*>(result), scope);
  });
}

HiddenResult step_callbacks_unless_empty(uint8_t scope) TORCHPROF_INTERPOSE(STEP_CALLBACKS_UNLESS_EMPTY);
[[gnu::hot]] HiddenResult step_callbacks_unless_empty(uint8_t scope) {
  return HiddenResult([scope](void* result) {
    call(real_step_callbacks_unless_empty, result, scope);
    if (injector.wants(scope)) injector.inject_optional(result, scope);
  });
}

// Some extensions call at::hasCallbacks() to decide whether to create a range.
bool has_callbacks() TORCHPROF_INTERPOSE(HAS_CALLBACKS);
bool has_callbacks() {
  attach();
  const auto real = real_has_callbacks.load();
  return injector.wants(kOperatorScope) || (real != nullptr && real());
}

}  // namespace torchprof
