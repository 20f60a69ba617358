#include "shim/cuda/capture.h"

#include <unistd.h>

#include "collector/base/errno_guard.h"
#include "shim/cuda/graph_captures.h"
#include "shim/cuda/programs_profiler.h"
#include "shim/cuda/subscription.h"
#include "shim/os/background_thread.h"
#include "shim/process/process_recording.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

constexpr Nanos kFlushPeriod = 250ms;
constexpr Nanos kFlushPeriodAfterWindow = 20ms;
// How long the exit waits for running kernels. The limit keeps a hung kernel from hanging the exit.
constexpr Nanos kExitTimeout = 1s;
// If some launch of a window has no work, that work is taken to be missing this long after the window.
constexpr Nanos kSettleTime = 1s;
constexpr Nanos kMaxLag = 5s;
constexpr Nanos kSameMoment = 1ms;

// Never KERNEL, which serialises kernels, nor GRAPH_TRACE, which hides the kernels inside a CUDA graph.
// Nothing is recorded unless the first kind can be enabled.
struct Kind {
  CUpti_ActivityKind kind;
  std::string_view records;  // for a notice; empty if the report loses little without the kind
};
constexpr auto kKinds = std::to_array<Kind>({
    {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "kernels"},
    {CUPTI_ACTIVITY_KIND_MEMCPY, "copies"},
    {CUPTI_ACTIVITY_KIND_MEMCPY2, ""},
    {CUPTI_ACTIVITY_KIND_MEMSET, "memsets"},
    {CUPTI_ACTIVITY_KIND_RUNTIME, "the CUDA runtime's calls"},
    {CUPTI_ACTIVITY_KIND_DRIVER, "the CUDA driver's calls"},
    {CUPTI_ACTIVITY_KIND_SYNCHRONIZATION, "synchronisations"},
    {CUPTI_ACTIVITY_KIND_CUDA_EVENT, "CUDA events"},
    {CUPTI_ACTIVITY_KIND_OVERHEAD, ""},
});

constexpr const char* kTakenByProgram =
    "The program ran a profiler of its own, which needs CUPTI, so there is no GPU data while that ran.";

std::atomic<Capture*> capture;

bool is_of_calls(CUpti_ActivityKind kind) {
  return kind == CUPTI_ACTIVITY_KIND_RUNTIME || kind == CUPTI_ACTIVITY_KIND_DRIVER;
}

void disable_unwanted_calls(const std::vector<CudaCalls::Function>& functions,
                            CUptiResult (*enable_api)(CUpti_CallbackId, uint8_t)) {
  for (CUpti_CallbackId id = 0; enable_api != nullptr && id < functions.size(); ++id) {
    if (!functions[id].name.empty() && !functions[id].wanted) enable_api(id, 0);
  }
}

// A recording has one stream of GPU records, however many Captures write to it.
ActivityStore& store_of(RecordingWriter& recording, ScheduleController& controller) {
  static auto& store = *new ActivityStore(recording, controller);
  return store;
}

Nanos age_of(Ticks time, const FileHeader& header) {
  const Anchor now = take_anchor(header.clock);
  return ClockLine(header.first_anchor, now).length(now.ticks - time);
}

}  // namespace

std::string notice_of_refusal(const Cupti& cupti, CUptiResult result) {
  std::string reason = "CUPTI failed to start";
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
    reason = "another profiler or debugger is using CUPTI";
  if (result == CUPTI_ERROR_NOT_INITIALIZED) reason = "the NVIDIA driver is too old for this PyTorch's CUPTI";
  return "There is no GPU data: " + reason + ", with " + cupti.describe(result) + ".";
}

Capture::Capture(const Cupti& cupti, GpuHooks hooks)
    : cupti_(cupti),
      recording_(*existing_recording()),
      header_(recording_.header()),
      controller_(*this_controller),
      functions_(cupti_),
      callbacks_(cupti_, functions_, hooks, recording_),
      buffers_(header_.clock),
      clock_(cupti_, header_.clock),
      store_(store_of(recording_, controller_)),
      // This Capture may replace one that made way for Cuspy.
      switched_off_(std::max(header_.gpu_until, header_.gpu_from)) {
  cupti_.get_version(&version_);
}

CUptiResult Capture::start(const Cupti& cupti, GpuHooks hooks) {
  auto* created = new Capture(cupti, hooks);
  if (const CUptiResult result = created->callbacks_.subscribe()) return result;
  store_release(created->header_.cupti_version, created->version_);
  if (created->needs(Remedy::kSubscribeWhenCudaStarts) && !programs_profiler::has_records())
    created->take_records();
  capture = created;
  pthread_atfork(nullptr, nullptr, [] { capture = nullptr; });
  // Exit handlers run in reverse order of registration, and ours must run before CUPTI's.
  hooks.register_exit_handler();
  start_background_thread("torchprof", *created);
  return CUPTI_SUCCESS;
}

Capture* Capture::current() { return capture.load(std::memory_order_acquire); }

void Capture::apply_need(Ticks asked) {
  if (state_ != State::kOff || controller_.gpu_need() != GpuNeed::kNow) return;
  const ErrnoGuard guard;
  const std::unique_lock lock(mutex_, kExitTimeout);
  if (!lock) return;
  cupti_.is_shared || programs_profiler::take_records_back() ? switch_on(asked)
                                                             : add_notice_once(kTakenByProgram);
}

void Capture::prepare_for_graph_capture() {
  if (!needs(Remedy::kEnableBeforeGraphCapture)) return;
  const std::unique_lock lock(mutex_, kExitTimeout);
  if (lock && header_.gpu_from == Ticks{} && !programs_profiler::has_records()) switch_on();
}

void Capture::switch_on(Ticks asked) {
  const OutsideGraphCaptures outside;
  if (!outside || state_ != State::kOff) return;
  CUptiResult result = take_records();
  clock_.use(cupti_.is_shared ? nullptr : programs_profiler::clock());
  clock_.read();
  if (result == CUPTI_SUCCESS) result = enable_kinds();
  if (result != CUPTI_SUCCESS) return abandon(notice_of_refusal(cupti_, result));
  callbacks_.watch_launches(true);
  if (callbacks_.has_seen_conditional_node()) {
    add_notice_once(
        "A CUDA graph has a conditional node, and was made before GPU tracing went on. CUPTI may then miss "
        "the "
        "kernels of a WHILE node, which would show as idle time. TORCHPROF_SCHEDULE=all avoids that.");
  }
  has_all_work_ = false;
  if (!change_state(State::kOff, State::kOn)) return;
  // The thread that opens a window launches nothing until tracing is on, so that window is covered whole.
  const Ticks opened = load_acquire(header_.window_begin);
  const bool just_opened = asked != kNever && controller_.recording() &&
                           age_of(opened, header_) - age_of(asked, header_) < kSameMoment;
  const Ticks now = just_opened ? opened : read_ticks(header_.clock);
  const Ticks since = std::min(std::exchange(switched_off_, kNever), now);
  if (header_.gpu_from == Ticks{}) return store_release(header_.gpu_from, now);
  recording_.timeline().append(GpuPauseRecord{head_of<GpuPauseRecord>(Tag::kGpuPause), {since, now}});
}

CUptiResult Capture::take_records() {
  if (has_records_) return CUPTI_SUCCESS;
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
  CUptiResult result = cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  if (result == CUPTI_SUCCESS) result = cupti_.register_callbacks(lend, take_back);
  has_records_ = result == CUPTI_SUCCESS;
  return result;
}

CUptiResult Capture::enable_kinds() {
  for (const auto& [kind, records] : kKinds) {
    if (enabled_kinds_.contains(kind) ||
        (kind == CUPTI_ACTIVITY_KIND_CUDA_EVENT && needs(Remedy::kNoEventRecords)))
      continue;
    if (const CUptiResult result = cupti_.enable(kind); result != CUPTI_SUCCESS) {
      if (kind == kKinds.front().kind) return result;
      if (!records.empty())
        add_notice_once("CUPTI would not record " + std::string(records) + ": " + cupti_.describe(result) +
                        ".");
      continue;
    }
    enabled_kinds_.insert(kind);
    // Enabling a kind of call resets the choice of functions.
    if (kind == CUPTI_ACTIVITY_KIND_RUNTIME)
      disable_unwanted_calls(functions_.runtime(), cupti_.enable_runtime_api);
    if (kind == CUPTI_ACTIVITY_KIND_DRIVER)
      disable_unwanted_calls(functions_.driver(), cupti_.enable_driver_api);
  }
  if (cupti_.enable_all_sync_records != nullptr) cupti_.enable_all_sync_records(0);
  return CUPTI_SUCCESS;
}

bool Capture::may_switch_off() const {
  return !needs(Remedy::kNeverDisable) && !(has_made_graph() && needs(Remedy::kNeverDisableAfterGraphs));
}

void Capture::switch_off(bool keep_calls) {
  if (change_state(State::kOn, State::kOff)) switched_off_ = read_ticks(header_.clock);
  if (state_ == State::kEnded) return;
  callbacks_.watch_launches(false);
  store_.stop_awaiting_work();
  if (!may_switch_off()) return;
  std::erase_if(enabled_kinds_, [&](CUpti_ActivityKind kind) {
    return !(keep_calls && is_of_calls(kind)) && cupti_.disable(kind) == CUPTI_SUCCESS;
  });
}

void Capture::flush(bool forced) {
  if (state_ == State::kEnded) return;
  const Ticks asked = read_ticks(header_.clock);
  const CUptiResult result = cupti_.flush_all(forced ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  if (state_ == State::kEnded) return;  // CUPTI reported a fatal error meanwhile
  const Ticks complete_until =
      std::min({asked, forced ? kNever : buffers_.oldest_outstanding(), switched_off_});
  ActivityBatch batch;
  for (const std::span<uint8_t> buffer : buffers_.take_full(batch.unreadable)) {
    decode_activity(cupti_, functions_, recording_.names(), buffer, batch);
    std::free(buffer.data());
  }
  size_t dropped = 0;
  if (cupti_.get_dropped_records(nullptr, 0, &dropped) == CUPTI_SUCCESS) batch.unreadable += dropped;
  clock_.read();
  store_.store(batch, clock_, switched_off_);
  has_all_work_ = store_.has_all_work();
  if (result != CUPTI_SUCCESS)
    return add_notice_once("CUPTI failed to deliver its records: " + cupti_.describe(result) + ".");
  store_release(header_.gpu_until, std::max(header_.gpu_until, complete_until));
}

void Capture::drain() {
  if (!has_records_ || header_.gpu_from == Ticks{}) return;
  const Nanos deadline = system_time(CLOCK_MONOTONIC) + kExitTimeout;
  for (flush(false); state_ != State::kEnded && buffers_.oldest_outstanding() != kNever &&
                     system_time(CLOCK_MONOTONIC) < deadline;
       flush(false))
    usleep(5000);
  // A flush acts on every subscriber's buffers, and a forced one would corrupt the others' records.
  if (!cupti_.is_shared) flush(true);
}

void Capture::tend() {
  const std::lock_guard lock(mutex_);
  const OutsideGraphCaptures outside;
  if (!outside || !has_records_ || (enabled_kinds_.empty() && buffers_.is_empty())) return;
  flush(false);
  if (state_ != State::kOn || controller_.gpu_need() == GpuNeed::kNow || !may_switch_off() ||
      awaits_records_until(load_acquire(header_.last_window_end)))
    return;
  switch_off(has_made_graph() && needs(Remedy::kKeepCallsAfterGraphs));
  // A thread that needed tracing a moment ago found it still on.
  if (controller_.gpu_need() == GpuNeed::kNow) switch_on();
}

void Capture::run() {
  while (state_ != State::kEnded) {
    const bool window_is_over = state_ == State::kOn && controller_.gpu_need() != GpuNeed::kNow;
    buffers_.wait(window_is_over && may_switch_off() ? kFlushPeriodAfterWindow : kFlushPeriod);
    tend();
    // A background report may have been waiting for these records.
    if (state_ != State::kEnded) controller_.poll();
  }
}

bool Capture::awaits_records_until(Ticks time) const {
  if (state_ != State::kOn || time == Ticks{}) return false;
  const Ticks complete_until = std::max(load_acquire(header_.gpu_until), header_.gpu_from);
  if (has_all_work_ && complete_until >= time) return false;
  const Nanos age = age_of(time, header_);
  return age < kMaxLag && age - age_of(complete_until, header_) < kSettleTime;
}

void Capture::finish() {
  // The background thread may hold the mutex in a flush that is blocked by a hung GPU.
  const std::unique_lock lock(mutex_, 2 * kExitTimeout);
  if (lock) drain();
  state_ = State::kEnded;
}

bool Capture::give_up_records() {
  const std::lock_guard lock(mutex_);
  if (state_ == State::kEnded || !has_records_) return false;
  if (state_ == State::kOn && controller_.gpu_need() == GpuNeed::kNow) add_notice_once(kTakenByProgram);
  switch_off(false);
  drain();
  has_records_ = false;
  if (cupti_.enable_all_sync_records != nullptr) cupti_.enable_all_sync_records(1);
  // Kinds that stay enabled would fill the other client's buffers, so they never all come back.
  if (!enabled_kinds_.empty()) abandon("This version of CUPTI cannot be taken back from another profiler.");
  return true;
}

void Capture::give_up_cupti() {
  if (give_up_records()) cupti_.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
  leave_subscription(Subscriber::kTorchprof, cupti_);
  state_ = State::kEnded;
  callbacks_.follow_graph_captures();
  capture = nullptr;
}

void Capture::abandon(std::string_view reason) {
  const State before = state_.exchange(State::kEnded);
  if (before == State::kOn || (before == State::kOff && controller_.gpu_need() != GpuNeed::kNever))
    add_notice(reason);
}

void Capture::add_notice_once(const std::string& notice) {
  if (notices_.insert(notice).second) add_notice(notice);
}

}  // namespace torchprof
