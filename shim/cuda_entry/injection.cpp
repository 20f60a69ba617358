// The entry points for CUDA and CUPTI. The driver calls the library named in CUDA_INJECTION64_PATH while the
// program initialises CUDA, before any context or graph exists, and capture starts then. CUPTI allows one
// subscriber and one stream of records, so we interpose the calls that claim them and yield to the program.
#include "collector/base/errno_guard.h"
#include "shim/cuda/capture.h"
#include "shim/entry/attach.h"
#include "shim/entry/lifecycle.h"
#include "shim/os/symbols.h"

namespace torchprof {
namespace {

template <typename Function, typename... Arguments>
CUptiResult call_original(const void* caller, const char* name, Arguments... arguments) {
  auto* real = reinterpret_cast<Function*>(cupti_function_for(caller, name));
  return real != nullptr ? real(arguments...) : CUPTI_ERROR_NOT_INITIALIZED;
}

}  // namespace

// If CUDA starts before torch is loaded, look_for_cuda() takes over at the first operator.
int initialize_injection() TORCHPROF_INTERPOSE("InitializeInjection");
int initialize_injection() {
  const ErrnoGuard guard;
  if (start_library().settings.cuda && is_preloaded() && loaded_library("libtorch_cpu") != nullptr &&
      attach())
    start_capture();
  return 1;
}

CUptiResult subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data)
    TORCHPROF_INTERPOSE("cuptiSubscribe");
CUptiResult subscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  if (Capture* capture = Capture::current()) capture->give_up_subscription();
  return call_original<decltype(cuptiSubscribe)>(__builtin_return_address(0), "cuptiSubscribe", handle,
                                                 callback, data);
}

CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc lend,
                             CUpti_BuffersCallbackCompleteFunc take_back)
    TORCHPROF_INTERPOSE("cuptiActivityRegisterCallbacks");
CUptiResult register_buffers(CUpti_BuffersCallbackRequestFunc lend,
                             CUpti_BuffersCallbackCompleteFunc take_back) {
  give_up_records();
  return call_original<decltype(cuptiActivityRegisterCallbacks)>(
      __builtin_return_address(0), "cuptiActivityRegisterCallbacks", lend, take_back);
}

CUptiResult register_clock(CUpti_TimestampCallbackFunc clock)
    TORCHPROF_INTERPOSE("cuptiActivityRegisterTimestampCallback");
CUptiResult register_clock(CUpti_TimestampCallbackFunc clock) {
  give_up_records();
  return call_original<decltype(cuptiActivityRegisterTimestampCallback)>(
      __builtin_return_address(0), "cuptiActivityRegisterTimestampCallback", clock);
}

// Kineto calls this before registering its buffers. Yield now, since yielding later would reset its setting.
CUptiResult set_thread_ids(CUpti_ActivityThreadIdType type) TORCHPROF_INTERPOSE("cuptiSetThreadIdType");
CUptiResult set_thread_ids(CUpti_ActivityThreadIdType type) {
  give_up_records();
  return call_original<decltype(cuptiSetThreadIdType)>(__builtin_return_address(0), "cuptiSetThreadIdType",
                                                       type);
}

}  // namespace torchprof
