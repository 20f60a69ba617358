#include "shim/cuda/shared_cupti.h"

#include "shim/os/symbols.h"

namespace torchprof {
namespace {

// The build's headers may be older than 13.5, so its constants and functions are declared here.
constexpr uint32_t kFirstVersion = 130500;
enum Attribute : int { kSubscriberState = 12, kAllSyncRecords = 16, kThreadIdType = 21 };
constexpr uint8_t kSeveralAreAllowed = 1;

struct SubscriberParameters {
  size_t size = sizeof(SubscriberParameters);
  const char* name = "torchprof";
  char* other_name = nullptr;
  size_t other_name_size = 0;
  uint8_t allow_several = 1;
};

using Handle = CUpti_SubscriberHandle;
using Lend = void (*)(uint8_t**, size_t*, size_t*, void*);
using TakeBack = void (*)(uint8_t*, size_t, size_t, void*);

struct Functions {
  CUptiResult (*subscribe)(Handle*, CUpti_CallbackFunc, void*, SubscriberParameters*);
  CUptiResult (*get_attribute)(Handle, Attribute, size_t*, void*);
  CUptiResult (*set_attribute)(Handle, Attribute, size_t*, void*);
  CUptiResult (*get_timestamp)(Handle, uint64_t*);
  CUptiResult (*register_callbacks)(Handle, Lend, TakeBack);
  CUptiResult (*enable)(Handle, CUpti_ActivityKind, void*);
  CUptiResult (*disable)(Handle, CUpti_ActivityKind, void*);
  CUptiResult (*enable_runtime_api)(Handle, CUpti_CallbackId, uint8_t);
  CUptiResult (*enable_driver_api)(Handle, CUpti_CallbackId, uint8_t);
  CUptiResult (*get_next_record)(Handle, uint8_t*, size_t, CUpti_Activity**);
  CUptiResult (*get_dropped_records)(Handle, CUcontext, uint32_t, size_t*);
};

Functions v2;
Handle own;
CUpti_BuffersCallbackRequestFunc own_lend;
CUpti_BuffersCallbackCompleteFunc own_take_back;

bool bind_functions(void* library) {
  return bind(v2.subscribe, library, "cuptiSubscribe_v2") &&
         bind(v2.get_attribute, library, "cuptiActivityGetAttribute_v2") &&
         bind(v2.set_attribute, library, "cuptiActivitySetAttribute_v2") &&
         bind(v2.get_timestamp, library, "cuptiGetTimestamp_v2") &&
         bind(v2.register_callbacks, library, "cuptiActivityRegisterCallbacks_v2") &&
         bind(v2.enable, library, "cuptiActivityEnable_v2") &&
         bind(v2.disable, library, "cuptiActivityDisable_v2") &&
         bind(v2.enable_runtime_api, library, "cuptiActivityEnableRuntimeApi_v2") &&
         bind(v2.enable_driver_api, library, "cuptiActivityEnableDriverApi_v2") &&
         bind(v2.get_next_record, library, "cuptiActivityGetNextRecord_v2") &&
         bind(v2.get_dropped_records, library, "cuptiActivityGetNumDroppedRecords_v2");
}

template <Attribute kAttribute, typename Value>
CUptiResult set(Value value) {
  size_t size = sizeof value;
  return v2.set_attribute(own, kAttribute, &size, &value);
}

CUptiResult subscribe(Handle* handle, CUpti_CallbackFunc callback, void* data) {
  SubscriberParameters parameters;
  const CUptiResult result = v2.subscribe(&own, callback, data, &parameters);
  *handle = own;
  return result;
}

CUptiResult register_callbacks(CUpti_BuffersCallbackRequestFunc lend,
                               CUpti_BuffersCallbackCompleteFunc take_back) {
  own_lend = lend;
  own_take_back = take_back;
  return v2.register_callbacks(
      own,
      [](uint8_t** buffer, size_t* size, size_t* max_records, void*) { own_lend(buffer, size, max_records); },
      [](uint8_t* buffer, size_t size, size_t valid, void*) {
        own_take_back(nullptr, 0, buffer, size, valid);
      });
}

}  // namespace

std::optional<Cupti> as_one_of_several(const Cupti& cupti) {
  uint32_t version = 0;
  uint8_t state = 0;
  size_t size = sizeof state;
  if (cupti.get_version(&version) != CUPTI_SUCCESS || version < kFirstVersion ||
      !bind_functions(cupti.library) ||
      v2.get_attribute(nullptr, kSubscriberState, &size, &state) != CUPTI_SUCCESS ||
      state != kSeveralAreAllowed)
    return std::nullopt;
  Cupti shared = cupti;
  shared.is_shared = true;
  shared.subscribe = subscribe;
  shared.register_callbacks = register_callbacks;
  shared.set_thread_id_type = set<kThreadIdType, CUpti_ActivityThreadIdType>;
  shared.enable_all_sync_records = set<kAllSyncRecords, uint8_t>;
  shared.get_timestamp = [](uint64_t* time) { return v2.get_timestamp(own, time); };
  shared.enable = [](CUpti_ActivityKind kind) { return v2.enable(own, kind, nullptr); };
  shared.disable = [](CUpti_ActivityKind kind) { return v2.disable(own, kind, nullptr); };
  shared.enable_runtime_api = [](CUpti_CallbackId id, uint8_t on) {
    return v2.enable_runtime_api(own, id, on);
  };
  shared.enable_driver_api = [](CUpti_CallbackId id, uint8_t on) {
    return v2.enable_driver_api(own, id, on);
  };
  shared.get_next_record = [](uint8_t* buffer, size_t valid, CUpti_Activity** record) {
    return v2.get_next_record(own, buffer, valid, record);
  };
  shared.get_dropped_records = [](CUcontext context, uint32_t stream, size_t* dropped) {
    return v2.get_dropped_records(own, context, stream, dropped);
  };
  return shared;
}

}  // namespace torchprof
