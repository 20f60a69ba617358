#include "shim/cuda/capture.h"

#include <pthread.h>
#include <unistd.h>

#include "collector/base/errno_guard.h"
#include "shim/os/blocked_signals.h"
#include "shim/process/process_recording.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kFlushPeriod = 250ms;
// How long the exit waits for running kernels. The limit keeps a hung kernel from hanging the exit.
constexpr Nanos kExitTimeout = 1s;
// How long after a window closes its GPU work is assumed to have finished and been delivered.
constexpr Nanos kSettleTime = 1s;
constexpr Nanos kMaxLag = 5s;

// Never KERNEL, which serialises kernels, nor GRAPH_TRACE, which hides the kernels inside a CUDA graph.
constexpr std::array kKinds = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
    CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,   CUPTI_ACTIVITY_KIND_OVERHEAD,
};

std::atomic<Capture*> capture;

std::string failure_notice(const Cupti& cupti, CUptiResult result) {
  std::string reason = "CUPTI failed to start";
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    reason = "another profiler or debugger is using CUPTI";
  if (result == CUPTI_ERROR_NOT_INITIALIZED) reason = "the NVIDIA driver is too old for this PyTorch's CUPTI";
  return "There is no GPU data: " + reason + ", with " + cupti.describe(result) + ".";
}

void disable_unwanted_calls(const std::vector<CudaCalls::Function>& functions,
                            CUptiResult (*enable_api)(CUpti_CallbackId, uint8_t)) {
  for (CUpti_CallbackId id = 0; enable_api != nullptr && id < functions.size(); ++id) {
    if (!functions[id].name.empty() && !functions[id].wanted) enable_api(id, 0);
  }
}

Nanos age_of(Ticks time, const FileHeader& header) {
  const Anchor now = take_anchor(header.clock);
  return ClockLine(header.first_anchor, now).length(now.ticks - time);
}

}  // namespace

Capture::Capture(const Cupti& cupti, GpuHooks hooks)
    : cupti_(cupti),
      hooks_(hooks),
      recording_(*existing_recording()),
      controller_(*this_controller),
      functions_(cupti_),
      buffers_(recording_.header().clock),
      clock_(cupti_, recording_.header().clock),
      store_(recording_, controller_) {}

Capture* Capture::start(const Cupti& cupti, GpuHooks hooks) {
  auto* created = new Capture(cupti, hooks);
  if (const std::string problem = created->subscribe(); !problem.empty()) {
    add_notice(problem);
    return nullptr;
  }
  capture = created;
  pthread_atfork(nullptr, nullptr, [] { capture = nullptr; });
  // Exit handlers run in reverse order of registration, and ours must run before CUPTI's.
  hooks.register_exit_handler();
  created->apply_phase();
  return created;
}

Capture* Capture::current() { return capture.load(std::memory_order_acquire); }

std::string Capture::subscribe() {
  uint32_t version = 0;
  cupti_.get_version(&version);
  CUpti_SubscriberHandle subscriber = nullptr;
  if (const CUptiResult result = cupti_.subscribe(&subscriber, on_callback, this))
    return failure_notice(cupti_, result);
  subscriber_ = subscriber;
  store_release(recording_.header().cupti_version, version);
  for (const CUpti_CallbackId id :
       {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED}) {
    cupti_.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  for (CUpti_CallbackId id = 0; id < functions_.driver().size(); ++id) {
    const std::string& name = functions_.driver()[id].name;
    if (name.starts_with("cuStreamBeginCapture") || name.starts_with("cuStreamEndCapture"))
      cupti_.enable_callback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  return {};
}

void Capture::apply_phase() {
  if (state_ != State::kSubscribed || controller_.gpu_phase() != GpuPhase::kCapturing || graph_captures_ > 0)
    return;
  const ErrnoGuard guard;
  const std::lock_guard lock(mutex_);
  if (state_ == State::kSubscribed) enable();
}

void Capture::enable() {
  state_ = State::kEnded;
  CUptiResult result = cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  // CUPTI's buffer callbacks have no user-data argument, so they reach the buffers through a static.
  static ActivityBuffers* buffers;
  buffers = &buffers_;
  const auto lend = [](uint8_t** buffer, size_t* size, size_t* max_records) {
    const std::span<uint8_t> lent = buffers->lend();
    std::tie(*buffer, *size, *max_records) = std::tuple(lent.data(), lent.size(), 0);
  };
  const auto take_back = [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t valid) {
    buffers->take_back(buffer, valid);
  };
  if (result == CUPTI_SUCCESS) result = cupti_.register_callbacks(lend, take_back);
  clock_.read();
  if (result == CUPTI_SUCCESS) result = cupti_.enable(kKinds.front());
  if (result != CUPTI_SUCCESS) return add_notice(failure_notice(cupti_, result));
  for (const CUpti_ActivityKind kind : std::span(kKinds).subspan(1)) cupti_.enable(kind);
  disable_unwanted_calls(functions_.runtime(), cupti_.enable_runtime_api);
  disable_unwanted_calls(functions_.driver(), cupti_.enable_driver_api);
  if (cupti_.enable_all_sync_records != nullptr) cupti_.enable_all_sync_records(0);
  state_ = State::kEnabled;
  store_release(recording_.header().gpu_from, read_ticks(recording_.header().clock));

  const BlockedSignals blocked;
  pthread_t thread{};
  if (pthread_create(
          &thread, nullptr, [](void* self) -> void* { static_cast<Capture*>(self)->run(); }, this) == 0) {
    pthread_setname_np(thread, "torchprof");
    pthread_detach(thread);
  }
}

void Capture::disable() {
  if (can_disable_cupti(recording_.header().cupti_version)) {
    for (const CUpti_ActivityKind kind : kKinds) cupti_.disable(kind);
    disabled_ = read_ticks(recording_.header().clock);
  }
  state_ = State::kDisabled;
}

void Capture::flush(bool forced) {
  FileHeader& header = recording_.header();
  const Ticks asked = read_ticks(header.clock);
  cupti_.flush_all(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  const Ticks complete_until = std::min({asked, buffers_.oldest_outstanding(), disabled_});
  ActivityBatch batch;
  for (const std::span<uint8_t> buffer : buffers_.take_full(batch.unreadable)) {
    decode_activity(cupti_, functions_, recording_.names(), buffer, batch);
    std::free(buffer.data());
  }
  size_t dropped = 0;
  if (cupti_.get_dropped_records(nullptr, 0, &dropped) == CUPTI_SUCCESS) batch.unreadable += dropped;
  clock_.read();
  store_.store(batch, clock_);
  store_release(header.gpu_until,
                std::max(header.gpu_until, forced ? std::min(asked, disabled_) : complete_until));
}

void Capture::run() {
  while (true) {
    buffers_.wait(kFlushPeriod);
    {
      const std::lock_guard lock(mutex_);
      if (state_ == State::kEnded) break;
      if (graph_captures_ > 0) continue;
      flush(false);
      if (state_ == State::kEnabled && controller_.gpu_phase() != GpuPhase::kCapturing &&
          !awaits_records_until(load_acquire(recording_.header().last_window_end)))
        disable();
    }
    controller_.poll();  // a background report may have been waiting for these records
  }
  while (true) pause();
}

bool Capture::awaits_records_until(Ticks time) const {
  const FileHeader& header = recording_.header();
  if (state_ != State::kEnabled || time == Ticks{}) return false;
  const Nanos age = age_of(time, header);
  return age < kMaxLag &&
         age - age_of(std::max(load_acquire(header.gpu_until), header.gpu_from), header) < kSettleTime;
}

void Capture::end() {
  if (state_ == State::kEnabled || state_ == State::kDisabled) {
    const Nanos deadline = system_time(CLOCK_MONOTONIC) + kExitTimeout;
    for (flush(false); buffers_.oldest_outstanding() != kNever && system_time(CLOCK_MONOTONIC) < deadline;
         flush(false))
      usleep(5000);
    flush(true);
  }
}

void Capture::finish() {
  // The background thread may hold the mutex in a flush that is blocked by a hung GPU.
  if (!mutex_.try_lock_for(2 * kExitTimeout)) return;
  end();
  state_ = State::kEnded;
  mutex_.unlock();
}

void Capture::give_up_subscription() {
  if (CUpti_SubscriberHandle subscriber = subscriber_.exchange(nullptr)) cupti_.unsubscribe(subscriber);
}

void Capture::give_up_records() {
  const std::lock_guard lock(mutex_);
  if (state_ == State::kEnded) return;
  if (state_ != State::kDisabled) {
    add_notice(
        "The program started a GPU profiler of its own. CUPTI supports one profiler at a time, so there is "
        "no GPU data after that point.");
  }
  if (state_ == State::kEnabled) disable();
  end();
  if (state_ != State::kSubscribed) cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
  state_ = State::kEnded;
}

void Capture::on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (self != current()) return;
  const ErrnoGuard guard;
  auto& capture = *static_cast<Capture*>(self);
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    return capture.on_resource(id, *static_cast<const CUpti_ResourceData*>(data));
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= capture.functions_.driver().size()) return;
  capture.on_graph_capture(capture.functions_.driver()[id].name.starts_with("cuStreamBegin"),
                           *static_cast<const CUpti_CallbackData*>(data));
}

// No operator runs when a CUDA graph is replayed, so record which operator created each graph node.
void Capture::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
    // The CUDA runtime has now registered its teardown handler, and ours must run before that one.
    return hooks_.register_exit_handler();
  }
  const auto& graph = *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
  const bool cloned = id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED;
  const NameId name = cloned ? NameId::kNone : hooks_.innermost_operator();
  GraphNodeRecord record{head_of<GraphNodeRecord>(Tag::kGraphNode, static_cast<uint32_t>(name))};
  if (state_ > State::kEnabled || (!cloned && name == NameId::kNone)) return;
  if (cupti_.get_graph_node_id(graph.node, &record.node) != CUPTI_SUCCESS) return;
  if (cloned && cupti_.get_graph_node_id(graph.originalNode, &record.original) != CUPTI_SUCCESS) return;
  recording_.journal().append(record);
}

void Capture::on_graph_capture(bool begins, const CUpti_CallbackData& call) {
  // A failed end call still ends the graph capture. A failed begin call means that no capture started.
  const bool leaving = call.callbackSite == CUPTI_API_EXIT;
  const bool failed = leaving && *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS;
  int change = 0;
  if (begins && !leaving) change = 1;
  if (leaving && (begins ? failed : graph_captures_ > 0)) change = -1;
  if (change == 0) return;
  graph_captures_ += change;
  controller_.need_operators(change);
}

}  // namespace torchprof
