// A fake of libcupti's functions. It acts out the known faults of the version that it is set to, and aborts
// where the real library would crash or hang. With OLD_CUPTI=1, it has only the functions from before 12.5.
#include <unistd.h>

#include <algorithm>
#include <map>
#include <random>
#include <thread>
#include <utility>

#include "tests/fakes/cuda/cupti_state.h"

namespace {

// With several subscribers allowed, the older functions fail.
bool is_refused() { return state().allows_several && !state().in_v2_call; }

void deliver(Buffer& buffer) {
  std::shuffle(buffer.records.begin(), buffer.records.end(), std::mt19937(buffer.used));
  uint8_t* next = buffer.memory;
  for (std::vector<uint8_t>& record : buffer.records) {
    auto* kernel = reinterpret_cast<CUpti_ActivityKernel9*>(record.data());
    if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > record_time(now()))
      kernel->end = 0;
    next = std::ranges::copy(record, next).out;
  }
  std::thread([&] { state().complete(nullptr, 0, buffer.memory, buffer.size, buffer.used); }).join();
}

void finalise() {
  const std::lock_guard lock(state().mutex);
  state().finalised = true;
  state().enabled.clear();
  state().callbacks.clear();
}

}  // namespace

State& state() {
  static auto& the_state = *new State;
  return the_state;
}

std::unique_lock<std::recursive_mutex> enter() {
  forbid(driver_state() == DriverState::kLoaded, "a CUPTI call before the driver has started");
  forbid(state().owner != 0 && state().owner != getpid(), "a CUPTI call in a forked child, which hangs");
  forbid(state().finalised, "a call that would start CUPTI again after it was finalised");
  state().touched = true;
  return std::unique_lock(state().mutex);
}

bool has_quirk(const char* name) { return state().quirks.contains(name); }

// A client's clock must be the Unix time in nanoseconds, halved.
uint64_t record_time(uint64_t unix_time) { return state().clock != nullptr ? unix_time / 2 : unix_time; }

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  std::unique_lock lock(state().mutex);
  const bool is_missed = domain == CUPTI_CB_DOMAIN_RESOURCE && state().version >= 22 &&
                         state().version <= 23 && state().ever_enabled.empty();
  const bool is_wanted = state().callbacks.contains({domain, id}) && !is_missed;
  lock.unlock();
  if (is_wanted) state().callback(state().callback_data, domain, id, data);
}

void call_back_driver(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void* parameters) {
  CUresult result = CUDA_SUCCESS;
  const CUpti_CallbackData call{.callbackSite = site,
                                .functionParams = parameters,
                                .functionReturnValue = &result,
                                .correlationId = last_correlation()};
  call_back(CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

void add_bytes(CUpti_ActivityKind kind, std::vector<uint8_t> bytes, uint64_t complete_at) {
  const std::lock_guard lock(state().mutex);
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
  *version = state().version;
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
      RUNTIME(cudaLaunchKernel_v7000),
      RUNTIME(cudaGraphLaunch_v10000),
      RUNTIME(cudaEventQuery_v3020),
      RUNTIME(cudaEventRecord_v3020),
      RUNTIME(cudaStreamWaitEvent_v3020),
      RUNTIME(cudaCtxResetPersistingL2Cache_v11000),
      DRIVER(cuGraphLaunch),
      DRIVER(cuLaunchKernel),
      DRIVER(cuStreamBeginCapture_v2),
      DRIVER(cuStreamEndCapture),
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
  if (is_refused()) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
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

CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain domain,
                                CUpti_CallbackId id) {
  const auto lock = enter();
  state().callbacks.erase({domain, id});
  if (on != 0) state().callbacks.emplace(domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain) {
  for (CUpti_CallbackId id = 1; id < 1000; ++id) cuptiEnableCallback(on, handle, domain, id);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableAllDomains(uint32_t on, CUpti_SubscriberHandle handle) {
  for (int domain = 1; domain < CUPTI_CB_DOMAIN_SIZE; ++domain)
    cuptiEnableDomain(on, handle, static_cast<CUpti_CallbackDomain>(domain));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
  const auto lock = enter();
  if (is_refused()) return CUPTI_ERROR_NOT_SUPPORTED;
  forbid(!state().enabled.empty(), "changing the type of thread ids while tracing");
  forbid(!std::exchange(state().thread_ids_were_set, true) && state().has_launched && state().version <= 20,
         "setting the type of thread ids late, which is a race before 12.3");
  state().system_thread_ids = type == CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  const auto lock = enter();
  forbid(std::exchange(state().clock, clock) != nullptr || !state().enabled.empty(),
         "a second or late timestamp callback");
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  const auto lock = enter();
  if (is_refused()) return CUPTI_ERROR_NOT_SUPPORTED;
  forbid(state().refused, "taking the records after another client got the subscription");
  forbid(!state().buffers.empty(), "leaving one client's buffers to another");
  std::tie(state().request, state().complete, state().was_forced) = std::tuple(request, complete, false);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const auto lock = enter();
  State& cupti = state();
  if (is_refused()) return CUPTI_ERROR_NOT_SUPPORTED;
  forbid(kind == CUPTI_ACTIVITY_KIND_KERNEL || kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
         "a kind that serialises or hides kernels");
  forbid(kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT && cupti.version >= 26 && cupti.version <= 28,
         "records of events that take timestamps on the device");
  forbid(cupti.request == nullptr, "enabling before there are buffer callbacks");
  forbid(is_capturing(), "enabling during a graph's capture");
  forbid(cupti.graph_predates_cupti && cupti.version <= 18,
         "tracing a graph that is older than CUPTI, which crashes");
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2 || (kind == CUPTI_ACTIVITY_KIND_MEMCPY && has_quirk("no copies")))
    return CUPTI_ERROR_NOT_COMPATIBLE;
  const bool again = !cupti.ever_enabled.insert(kind).second && !cupti.enabled.contains(kind);
  if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    cupti.kernels_were_enabled_again |= again;
    cupti.enabled_since_graph = cupti.has_graph;
  }
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
    cupti.silenced_runtime_calls.clear();
    cupti.graph_kernels_are_lost |= again && cupti.has_graph && cupti.version != 130001;
  }
  cupti.enabled.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const auto lock = enter();
  if (is_refused()) return CUPTI_ERROR_NOT_SUPPORTED;
  forbid(state().version == 130000 && kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
         "disabling kernels in 13.0.0, which deadlocks");
  forbid(state().version <= 18 && state().has_replayed, "disabling after a graph's replay, which hangs");
  forbid(is_capturing(), "disabling during a graph's capture");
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

CUptiResult cuptiActivityEnableAllSyncRecords(uint8_t on) {
  const auto lock = enter();
  state().all_sync_records = on != 0;
  return CUPTI_SUCCESS;
}
#endif

CUptiResult cuptiActivityFlushAll(uint32_t forced) {
  if (has_quirk("slow flush")) {
    state().flushing = true;
    usleep(100'000);
    state().flushing = false;
  }
  const auto lock = enter();
  forbid(is_capturing(), "a flush during a graph's capture");
  forbid(forced != 0 && state().allows_several, "a forced flush of another subscriber's buffers");
  forbid(std::exchange(state().was_forced, forced != 0), "a forced flush before the client's last");
  if (has_quirk("flush fails")) return CUPTI_ERROR_UNKNOWN;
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
      case CUPTI_ACTIVITY_KIND_CUDA_EVENT:
        return sizeof(CUpti_ActivityCudaEvent);
      case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
        return sizeof(CUpti_ActivitySynchronization);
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
  forbid(!has_quirk("the program finalises"), "cuptiFinalize");
  finalise();
  return CUPTI_SUCCESS;
}

extern "C" void fake_fatal_error() {
  CUpti_StateData error{};
  error.notification = {CUPTI_ERROR_HARDWARE, "the device is lost"};
  const std::lock_guard lock(state().mutex);
  call_back(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &error);
  state().enabled.clear();
  state().callbacks.clear();
}
