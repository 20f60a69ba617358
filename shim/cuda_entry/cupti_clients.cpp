// Interposes the calls with which the program's own profiler claims CUPTI's subscription and its records, so
// that both profilers can work. A call for another copy of libcupti than PyTorch's is only passed on.
#include "shim/cuda/capture.h"
#include "shim/cuda/programs_profiler.h"
#include "shim/cuda/subscription.h"
#include "shim/entry/lifecycle.h"
#include "shim/os/symbols.h"
#include "shim/os/versioned_symbols.h"

namespace torchprof {
namespace {

// Calls `share(cupti, arguments...)` if torchprof may use the same libcupti, and the original otherwise.
template <typename Share, typename... Arguments>
CUptiResult route(const void* caller, const char* name, Share share, Arguments... arguments) {
  void* original = definition_for_caller(caller, name, kCuptiLibrary);
  if (original == nullptr) return CUPTI_ERROR_NOT_INITIALIZED;
  const Settings& settings = start_library().settings;
  const bool is_ours =
      settings.enable && settings.cuda == CudaMode::kFull && library_at(original) == cupti_of_torch();
  const std::optional<Cupti> cupti = is_ours ? bind_cupti(library_at(original)) : std::nullopt;
  if (const Capture* capture = Capture::current(); cupti && (capture == nullptr || !capture->is_shared())) {
    if (const std::optional<CUptiResult> result = share(*cupti, arguments...)) return *result;
  }
  return reinterpret_cast<CUptiResult (*)(Arguments...)>(original)(arguments...);
}

// These return nullopt for a call that CUPTI itself must answer, such as a third subscriber's.
std::optional<CUptiResult> join(const Cupti& cupti, CUpti_SubscriberHandle* handle,
                                CUpti_CallbackFunc callback, void* data) {
  if (handle == nullptr || subscription_of(Subscriber::kProgram) != nullptr) return std::nullopt;
  const CUpti_CallbackFunc ignore = [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {};
  const CUptiResult result =
      join_subscription(Subscriber::kProgram, cupti, callback != nullptr ? callback : ignore, data);
  if (result == CUPTI_SUCCESS) *handle = subscription_of(Subscriber::kProgram);
  return result;
}

bool has_joined(CUpti_SubscriberHandle handle) {
  return handle != nullptr && handle == subscription_of(Subscriber::kProgram);
}

std::optional<CUptiResult> leave(const Cupti& cupti, CUpti_SubscriberHandle handle) {
  return has_joined(handle) ? std::optional(leave_subscription(Subscriber::kProgram, cupti)) : std::nullopt;
}

// The defaults serve the functions that act on a whole domain, or on all domains.
constexpr auto kAsk = [](const Cupti& cupti, uint32_t on, CUpti_SubscriberHandle handle,
                         CUpti_CallbackDomain domain = kEveryDomain,
                         CUpti_CallbackId id = kEveryCallback) -> std::optional<CUptiResult> {
  if (!has_joined(handle)) return std::nullopt;
  return ask_for_callbacks(Subscriber::kProgram, cupti, on != 0, domain, id);
};

std::optional<CUptiResult> before_finalising(const Cupti& /*cupti*/) {
  forget_subscription();
  if (Capture* capture = Capture::current())
    capture->abandon("The program shut CUPTI down, so there is no GPU data after that point.");
  return std::nullopt;
}

}  // namespace

#define TORCHPROF_ROUTE(name, parameters, ...)                     \
  CUptiResult routed_##name parameters TORCHPROF_INTERPOSE(#name); \
  CUptiResult routed_##name parameters { return route(__builtin_return_address(0), #name, __VA_ARGS__); }

TORCHPROF_ROUTE(cuptiSubscribe, (CUpti_SubscriberHandle * handle, CUpti_CallbackFunc callback, void* data),
                join, handle, callback, data)
TORCHPROF_ROUTE(cuptiUnsubscribe, (CUpti_SubscriberHandle handle), leave, handle)
TORCHPROF_ROUTE(cuptiEnableCallback,
                (uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain,
                 CUpti_CallbackId id),
                kAsk, on, handle, domain, id)
TORCHPROF_ROUTE(cuptiEnableDomain, (uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain),
                kAsk, on, handle, domain)
TORCHPROF_ROUTE(cuptiEnableAllDomains, (uint32_t on, CUpti_SubscriberHandle handle), kAsk, on, handle)
TORCHPROF_ROUTE(cuptiFinalize, (), before_finalising)
TORCHPROF_ROUTE(cuptiActivityRegisterCallbacks,
                (CUpti_BuffersCallbackRequestFunc lend, CUpti_BuffersCallbackCompleteFunc take_back),
                programs_profiler::register_buffers, lend, take_back)
TORCHPROF_ROUTE(cuptiActivityRegisterTimestampCallback, (CUpti_TimestampCallbackFunc clock),
                programs_profiler::register_clock, clock)
TORCHPROF_ROUTE(cuptiSetThreadIdType, (CUpti_ActivityThreadIdType type), programs_profiler::set_thread_ids,
                type)
TORCHPROF_ROUTE(cuptiActivityEnable, (CUpti_ActivityKind kind), programs_profiler::enable, kind)
TORCHPROF_ROUTE(cuptiActivityDisable, (CUpti_ActivityKind kind), programs_profiler::disable, kind)

}  // namespace torchprof
