// The functions that give work to the fake GPU. tests/workloads/fake_gpu.py calls them.
#include <pthread.h>
#include <unistd.h>

#include "tests/fakes/cuda/cupti_state.h"

namespace {

uint32_t correlations;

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
  const uint64_t end = kernel.end;
  kernel.start = record_time(kernel.start);
  kernel.end = record_time(end);
  add_record(kernel, end);
}

}  // namespace

uint64_t begin_call() {
  ++correlations;
  state().has_launched = true;
  return now();
}

uint32_t last_correlation() { return correlations; }

void add_call(CUpti_ActivityKind kind, CUpti_CallbackId id, uint32_t correlation, uint64_t start,
              uint64_t end) {
  const std::lock_guard lock(state().mutex);
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME && state().silenced_runtime_calls.contains(id)) return;
  const auto thread = static_cast<uint32_t>(state().system_thread_ids ? gettid() : pthread_self());
  add_record(CUpti_ActivityAPI{kind, id, record_time(start), record_time(end),
                               static_cast<uint32_t>(getpid()), thread, correlation, 0});
}

void queue_kernel(const char* name, uint64_t nanos, uint32_t correlation, uint64_t node, bool recorded) {
  const uint64_t start = nanos == 0 ? 0 : std::max(now() + 2000, queue_is_free_at().load());
  if (nanos != 0) queue_is_free_at() = start + nanos;
  auto kernel = work_of<CUpti_ActivityKernel9>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, correlation, start,
                                               start + nanos, 0, 7);
  kernel.graphId = node == 0 ? 0 : 1;
  kernel.graphNodeId = node;
  if (recorded) add_kernel(kernel, name);
}

extern "C" {

void fake_version(uint32_t version) { state().version = version; }

uint64_t fake_clients_clock() { return now() / 2; }

int fake_was_touched() { return state().touched ? 1 : 0; }

int fake_has_default_settings() { return !state().system_thread_ids && state().all_sync_records ? 1 : 0; }

void fake_synchronize() {
  while (now() < queue_is_free_at()) usleep(200);
}

// PyTorch's own function fails without a real driver.
int aoti_torch_get_current_cuda_stream(int /*device*/, void** stream) {
  *stream = &correlations;
  return 0;
}

void fake_record_event(uint32_t event, uint32_t stream) {
  const uint64_t start = begin_call();
  add_record(CUpti_ActivityCudaEvent{CUPTI_ACTIVITY_KIND_CUDA_EVENT, correlations, 1, stream, event, 0});
  add_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaEventRecord_v3020, correlations, start,
           now());
}

void fake_wait_for_event(uint32_t event, uint32_t stream) {
  const uint64_t start = begin_call();
  add_record(CUpti_ActivitySynchronization{CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                                           CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, start,
                                           now(), correlations, 1, stream, event});
  add_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaStreamWaitEvent_v3020, correlations,
           start, now());
}

void fake_quirk(const char* name) { state().quirks.insert(name); }

int fake_is_tracing() {
  const std::lock_guard lock(state().mutex);
  return state().enabled.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ? 1 : 0;
}

void fake_drop(int records) {
  const std::lock_guard lock(state().mutex);
  state().dropped += records;
}

// Reports a launch by the driver. With `through_runtime`, also reports the runtime's call and two calls that
// do no work.
void fake_launch(const char* name, uint64_t nanos, int through_runtime) {
  const uint64_t start = begin_call();
  call_back_driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_API_ENTER);
  is_capturing() ? add_graph_node(name, nanos, 0) : queue_kernel(name, nanos, correlations, 0, true);
  call_back_driver(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_API_EXIT);
  add_call(CUPTI_ACTIVITY_KIND_DRIVER, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, correlations, start + 10,
           now());
  if (through_runtime == 0) return;
  add_call(CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, correlations, start,
           now());
  for (const CUpti_CallbackId id : {CUPTI_RUNTIME_TRACE_CBID_cudaEventQuery_v3020,
                                    CUPTI_RUNTIME_TRACE_CBID_cudaCtxResetPersistingL2Cache_v11000})
    add_call(CUPTI_ACTIVITY_KIND_RUNTIME, id, ++correlations, now(), now() + 1);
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
