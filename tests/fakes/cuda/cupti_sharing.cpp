// The functions of CUPTI 13.5 for several subscribers. The fake has the records of only one, so the other
// subscriber is no more than the choice that it made.
#include <utility>

#include "tests/fakes/cuda/cupti_state.h"

#if !OLD_CUPTI
namespace {

using Handle = CUpti_SubscriberHandle;

CUptiResult as_v2(auto function, auto... arguments) {
  const auto lock = enter();
  forbid(!state().allows_several, "choosing several subscribers, which breaks the program's torch.profiler");
  state().in_v2_call = true;
  const CUptiResult result = function(arguments...);
  state().in_v2_call = false;
  return result;
}

void (*lend)(uint8_t**, size_t*, size_t*, void*);
void (*take_back)(uint8_t*, size_t, size_t, void*);

}  // namespace

// The build's headers declare only some of these functions, so each has its name from a label.
#define V2(name, ...)                                    \
  CUptiResult fake_##name(__VA_ARGS__) asm(#name "_v2"); \
  CUptiResult fake_##name(__VA_ARGS__)

// Returns what Cuspy's own call to subscribe would.
extern "C" CUptiResult fake_cuspy_subscribes() {
  const auto lock = enter();
  if (state().callback != nullptr || !state().enabled.empty())
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  state().allows_several = true;
  return CUPTI_SUCCESS;
}

V2(cuptiSubscribe, Handle* handle, CUpti_CallbackFunc callback, void* data,
   const CUpti_SubscriberParams* parameters) {
  forbid(parameters->structSize != sizeof *parameters || parameters->allowMultipleSubscribers != 1,
         "wrong parameters");
  return as_v2(cuptiSubscribe, handle, callback, data);
}

V2(cuptiActivityGetAttribute, Handle /*handle*/, int attribute, size_t* /*size*/, uint8_t* value) {
  forbid(attribute != CUPTI_ACTIVITY_ATTR_MULTIPLE_SUBSCRIBER_STATE, "an unexpected attribute");
  *value = state().allows_several ? 1 : 2;
  return CUPTI_SUCCESS;
}

V2(cuptiActivitySetAttribute, Handle /*handle*/, int attribute, size_t* /*size*/, const void* value) {
  constexpr int kThreadIdType = 21;
  if (attribute != kThreadIdType) return CUPTI_SUCCESS;
  return as_v2(cuptiSetThreadIdType, *static_cast<const CUpti_ActivityThreadIdType*>(value));
}

V2(cuptiActivityRegisterCallbacks, Handle /*handle*/, decltype(lend) request, decltype(take_back) complete) {
  std::tie(lend, take_back) = std::pair(request, complete);
  return as_v2(
      cuptiActivityRegisterCallbacks,
      [](uint8_t** buffer, size_t* size, size_t* most) { lend(buffer, size, most, nullptr); },
      [](CUcontext, uint32_t, uint8_t* buffer, size_t size, size_t valid) {
        take_back(buffer, size, valid, nullptr);
      });
}

V2(cuptiGetTimestamp, Handle /*handle*/, uint64_t* time) { return as_v2(cuptiGetTimestamp, time); }
V2(cuptiActivityEnable, Handle /*handle*/, CUpti_ActivityKind kind, void* /*options*/) {
  return as_v2(cuptiActivityEnable, kind);
}
V2(cuptiActivityDisable, Handle /*handle*/, CUpti_ActivityKind kind, void* /*options*/) {
  return as_v2(cuptiActivityDisable, kind);
}
V2(cuptiActivityEnableRuntimeApi, Handle /*handle*/, CUpti_CallbackId id, uint8_t on) {
  return as_v2(cuptiActivityEnableRuntimeApi, id, on);
}
V2(cuptiActivityEnableDriverApi, Handle /*handle*/, CUpti_CallbackId /*id*/, uint8_t /*on*/) {
  return CUPTI_SUCCESS;
}

V2(cuptiActivityGetNextRecord, Handle /*handle*/, uint8_t* buffer, size_t valid, CUpti_Activity** record) {
  return as_v2(cuptiActivityGetNextRecord, buffer, valid, record);
}

V2(cuptiActivityGetNumDroppedRecords, Handle /*handle*/, CUcontext context, uint32_t stream,
   size_t* dropped) {
  return as_v2(cuptiActivityGetNumDroppedRecords, context, stream, dropped);
}
#endif
