// The functions that give work to the fake GPU. tests/workloads/fake_gpu.py calls them.
#include <pthread.h>
#include <unistd.h>

#include "tests/fakes/cuda/cupti_state.h"

namespace {

uint32_t last_correlation;
uint64_t stream_free_at;

struct Node {
  std::string name;
  uint64_t nanos;
};
std::vector<Node> graph;
constexpr uint64_t kCopiedNode = 1000;

void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (state().callbacks.contains({domain, id})) state().callback(state().callback_data, domain, id, data);
}

void announce_node(CUpti_CallbackId id, uint64_t node, uint64_t original) {
  CUpti_GraphData data{};
  std::memcpy(static_cast<void*>(&data.node), &node, sizeof node);
  std::memcpy(static_cast<void*>(&data.originalNode), &original, sizeof original);
  CUpti_ResourceData resource{};
  resource.resourceDescriptor = &data;
  call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &resource);
}

void add_call(CUpti_ActivityKind kind, CUpti_CallbackId id, uint32_t correlation, uint64_t start,
              uint64_t end) {
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME && state().silenced_runtime_calls.contains(id)) return;
  const auto thread = static_cast<uint32_t>(state().system_thread_ids ? gettid() : pthread_self());
  add_record(
      CUpti_ActivityAPI{kind, id, start, end, static_cast<uint32_t>(getpid()), thread, correlation, 0});
}

template <typename Work>
Work work_of(CUpti_ActivityKind kind, uint32_t correlation, uint64_t start, uint64_t end, uint32_t device,
             uint32_t stream) {
  Work work{};
  work.kind = kind;
  work.start = start;
  work.end = end;
  work.deviceId = device;
  work.contextId = device + 1;
  work.streamId = stream;
  work.correlationId = correlation;
  return work;
}

void add_kernel(CUpti_ActivityKernel9 kernel, const char* name) {
  static auto& names = *new std::set<std::string>;
  kernel.name = names.insert(name).first->c_str();
  kernel.gridX = 216;
  kernel.blockX = 256;
  kernel.gridY = kernel.gridZ = kernel.blockY = kernel.blockZ = 1;
  kernel.registersPerThread = 32;
  add_record(kernel, kernel.end);
}

// Queues a kernel on the only stream. A length of 0 gives zero timestamps, as when the GPU is out of memory.
void queue_kernel(const char* name, uint64_t nanos, uint64_t node = 0) {
  const uint64_t start = std::max(now() + 2000, stream_free_at);
  stream_free_at = start + nanos;
  auto kernel = work_of<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, last_correlation,
                                               nanos == 0 ? 0 : start, nanos == 0 ? 0 : stream_free_at, 0, 7);
  kernel.graphId = node == 0 ? 0 : 1;
  kernel.graphNodeId = node;
  add_kernel(kernel, name);
}

}  // namespace

extern "C" {

void fake_quirk(const char* name) { state().quirks.insert(name); }

int fake_is_tracing() {
  const std::lock_guard lock(state().mutex);
  return state().enabled.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ? 1 : 0;
}

void fake_drop(int records) {
  const std::lock_guard lock(state().mutex);
  state().dropped += records;
}

// Reports a launch by the driver. With `through_runtime`, also reports the runtime's call and a poll of an
// event.
void fake_launch(const char* name, uint64_t nanos, int through_runtime) {
  if (state().capturing) {
    graph.push_back({name, nanos});
    return announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, graph.size(), 0);
  }
  const uint64_t start = now();
  ++last_correlation;
  queue_kernel(name, nanos);
  add_call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, last_correlation, start + 10,
           now());
  if (through_runtime == 0) return;
  add_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, last_correlation,
           start, now());
  add_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020, ++last_correlation,
           now(), now() + 1);
}

void fake_capture(int begin) {
  CUresult result = CUDA_SUCCESS;
  for (const CUpti_ApiCallbackSite site : {CUPTI_API_ENTER, CUPTI_API_EXIT}) {
    const CUpti_CallbackData call{.callbackSite = site, .functionReturnValue = &result};
    call_back(CUPTI_CB_DOMAIN_DRIVER_API,
              begin != 0 ? CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2
                         : CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture,
              &call);
    state().capturing = begin != 0;
  }
  for (uint64_t node = 1; begin == 0 && node <= graph.size(); ++node) {
    announce_node(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, kCopiedNode + node, node);
  }
}

void fake_replay() {
  const uint64_t start = now();
  ++last_correlation;
  for (size_t i = 0; i < graph.size(); ++i)
    queue_kernel(graph[i].name.c_str(), graph[i].nanos, kCopiedNode + i + 1);
  add_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaGraphLaunch_v10000, last_correlation,
           start, now());
}

// Replays one event of a real trace.
void fake_event(const char* category, const char* name, uint32_t correlation, uint64_t start, uint64_t end,
                uint32_t device, uint32_t stream, uint64_t bytes) {
  const std::string_view kind = category;
  if (kind == "kernel") {
    add_kernel(work_of<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, correlation, start, end,
                                              device, stream),
               name);
  } else if (kind == "gpu_memcpy") {
    auto copy =
        work_of<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY, correlation, start, end, device, stream);
    copy.bytes = bytes;
    add_record(copy, end);
  } else if (kind == "gpu_memset") {
    add_record(
        work_of<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, correlation, start, end, device, stream),
        end);
  } else {
    add_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, correlation, start,
             end);
  }
}

}  // extern "C"
