// A fake of libcupti's functions, which aborts on any use that is known to go wrong. With OLD_CUPTI=1,
// it has only the functions of versions before 12.5.
#include <unistd.h>

#include <algorithm>
#include <map>
#include <random>
#include <thread>
#include <utility>

#include "tests/fakes/cuda/cupti_state.h"
#include "tests/fakes/cuda/driver.h"

namespace {

std::unique_lock<std::recursive_mutex> enter() {
  forbid(driver_state() == DriverState::kLoaded, "a CUPTI call before the driver has started");
  forbid(state().owner != 0 && state().owner != getpid(), "a CUPTI call in a forked child, which hangs");
  return std::unique_lock(state().mutex);
}

bool has_quirk(const char* name) { return state().quirks.contains(name); }

void deliver(Buffer& buffer) {
  std::shuffle(buffer.records.begin(), buffer.records.end(), std::mt19937(buffer.used));
  uint8_t* next = buffer.memory;
  for (std::vector<uint8_t>& record : buffer.records) {
    auto* kernel = reinterpret_cast<CUpti_ActivityKernel9*>(record.data());
    if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > now()) kernel->end = 0;
    next = std::ranges::copy(record, next).out;
  }
  std::thread([&] { state().complete(nullptr, 0, buffer.memory, buffer.size, buffer.used); }).join();
}

}  // namespace

State& state() {
  static auto& the_state = *new State;
  return the_state;
}

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void add_bytes(CUpti_ActivityKind kind, std::vector<uint8_t> bytes, uint64_t complete_at) {
  const auto lock = enter();
  std::list<Buffer>& buffers = state().buffers;
  if (!state().enabled.contains(kind)) return;
  if (buffers.empty() || buffers.back().used + bytes.size() > buffers.back().size) {
    Buffer& fresh = buffers.emplace_back();
    size_t most_records = 1;
    state().request(&fresh.memory, &fresh.size, &most_records);
    forbid(fresh.memory == nullptr || reinterpret_cast<uintptr_t>(fresh.memory) % 8 != 0 || most_records != 0,
           "a null, misaligned or limited buffer");
  }
  buffers.back().used += bytes.size();
  buffers.back().records.push_back(std::move(bytes));
  buffers.back().complete_at = std::max(buffers.back().complete_at, complete_at);
}

CUptiResult cuptiGetVersion(uint32_t* version) {
  enter();
  *version = OLD_CUPTI ? 18 : has_quirk("13.0.0") ? 130000 : 130001;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text) {
  *text = "CUPTI_ERROR";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t* timestamp) {
  *timestamp = now();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char** name) {
#define RUNTIME(function) \
  { {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##function}, #function }
#define DRIVER(function) \
  { {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##function}, #function }
  static const auto& names = *new std::map<std::pair<CUpti_CallbackDomain, uint32_t>, const char*>{
      RUNTIME(cudaLaunchKernel_v7000), RUNTIME(cudaGraphLaunch_v10000), RUNTIME(cudaEventQuery_v3020),
      DRIVER(cuLaunchKernel),          DRIVER(cuStreamBeginCapture_v2), DRIVER(cuStreamEndCapture),
  };
  enter();
  const auto found = names.find({domain, id});
  if (found == names.end()) return CUPTI_ERROR_INVALID_PARAMETER;
  *name = found->second;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = reinterpret_cast<uint64_t>(node);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* data) {
  const auto lock = enter();
  forbid(state().refused, "subscribing again after a refusal");
  state().refused = has_quirk("old driver") || has_quirk("taken") || state().callback != nullptr;
  if (has_quirk("old driver")) return CUPTI_ERROR_NOT_INITIALIZED;
  if (state().refused) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  std::tie(state().owner, state().callback, state().callback_data) = std::tuple(getpid(), callback, data);
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(&state());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
  const auto lock = enter();
  state().callback = nullptr;
  state().callbacks.clear();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t /*on*/, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const auto lock = enter();
  state().callbacks.emplace(domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  const auto lock = enter();
  forbid(!state().enabled.empty(), "changing the type of thread ids while tracing");
  state().system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc /*clock*/) {
  const auto lock = enter();
  forbid(std::exchange(state().has_clock, true) || !state().enabled.empty(),
         "a second or late timestamp callback");
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  const auto lock = enter();
  forbid(state().refused, "taking the records after another client got the subscription");
  forbid(!state().buffers.empty(), "leaving one client's buffers to another");
  std::tie(state().request, state().complete) = std::pair(request, complete);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const auto lock = enter();
  forbid(kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
         "a kind that serialises or hides kernels");
  forbid(state().request == nullptr, "enabling before there are buffer callbacks");
  forbid(!state().ever_enabled.insert(kind).second, "enabling a kind again");
  forbid(state().capturing, "enabling during a graph's capture");
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2) return CUPTI_ERROR_NOT_COMPATIBLE;
  state().enabled.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const auto lock = enter();
  forbid(has_quirk("13.0.0") && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
         "disabling kernels in 13.0.0, which deadlocks");
  state().enabled.erase(kind);
  return CUPTI_SUCCESS;
}

#if !OLD_CUPTI
CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId id, uint8_t on) {
  const auto lock = enter();
  forbid(!state().enabled.contains(CUPTI_ACTIVITY_KIND_RUNTIME),
         "choosing calls before enabling them, which undoes the choice");
  if (on == 0) state().silenced_runtime_calls.insert(id);
  return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityFlushAll(uint32_t forced) {
  const auto lock = enter();
  forbid(std::exchange(state().ended, forced != 0), "a forced flush before the end");
  state().buffers.remove_if([&](Buffer& buffer) {
    const bool ready = forced != 0 || buffer.complete_at <= now();
    if (ready) deliver(buffer);
    return ready;
  });
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, uint32_t /*stream*/, size_t* dropped) {
  const auto lock = enter();
  *dropped = std::exchange(state().dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t* buffer, size_t valid, CUpti_Activity** record) {
  const auto size_of = [](const CUpti_Activity& each) {
    switch (each.kind) {
      case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return sizeof(CUpti_ActivityKernel9);
      case CUPTI_ACTIVITY_KIND_MEMCPY:
        return sizeof(CUpti_ActivityMemcpy5);
      case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4);
      default:
        return sizeof(CUpti_ActivityAPI);
    }
  };
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + size_of(**record);
  if (next >= buffer + valid) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize() {
  forbid(true, "cuptiFinalize");
  return CUPTI_SUCCESS;
}
