#include "shim/cuda/step_events.h"

#include <unistd.h>

#include "shim/cuda/driver.h"
#include "shim/cuda/graph_captures.h"
#include "shim/os/symbols.h"

namespace torchprof {
namespace {

// CUDA's launch queue stops the host well before it is this many steps ahead.
constexpr size_t kMaxPending = 4096;
constexpr std::chrono::seconds kExitTimeout(1);
constexpr const char* kCurrentStream = "aoti_torch_get_current_cuda_stream";

}  // namespace

StepEvents::StepEvents(RecordingWriter& recording, void (*on_first_event)())
    : recording_(recording), on_first_event_(on_first_event) {
  void* driver = loaded_library(kDriverLibrary);
  works_ = bind(get_context_, driver, "cuCtxGetCurrent") && bind(get_device_, driver, "cuCtxGetDevice") &&
           bind(is_capturing_, driver, "cuStreamIsCapturing") &&
           bind(exchange_mode_, driver, "cuThreadExchangeStreamCaptureMode") &&
           bind(create_, driver, "cuEventCreate") && bind(record_, driver, "cuEventRecord") &&
           bind(query_, driver, "cuEventQuery") && bind(elapsed_, driver, "cuEventElapsedTime");
  if (!bind(get_torchs_stream_, main_program(), kCurrentStream))
    bind(get_torchs_stream_, loaded_library("libtorch_cuda.so"), kCurrentStream);
}

// A library with its own CUDA runtime can begin a capture unseen. In the relaxed mode, a query cannot break
// it.
template <typename Work>
void StepEvents::without_disturbing_captures(Work work) {
  const OutsideGraphCaptures outside;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  if (!outside || !works_ || exchange_mode_(&mode) != CUDA_SUCCESS) return;
  work();
  exchange_mode_(&mode);
}

void StepEvents::mark(Ticks step_end) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || !works_ || std::exchange(last_marked_, step_end) == step_end) return;
  // Events belong to one context, so only the first device that runs a step is watched.
  CUcontext context = nullptr;
  if (get_context_(&context) != CUDA_SUCCESS || context == nullptr) return;
  if (context_ == nullptr) {
    context_ = context;
    on_first_event_();
  }
  if (context != context_) return;
  without_disturbing_captures([&] {
    record_event(step_end);
    read_events();
  });
}

// Without PyTorch's function, this is the default stream.
CUstream StepEvents::current_stream() const {
  CUdevice device = 0;
  void* stream = nullptr;
  if (get_torchs_stream_ != nullptr && get_device_(&device) == CUDA_SUCCESS)
    get_torchs_stream_(device, &stream);
  return static_cast<CUstream>(stream);
}

void StepEvents::record_event(Ticks step_end) {
  CUstream stream = current_stream();
  CUstreamCaptureStatus status{};
  if (pending_.size() == kMaxPending || is_capturing_(stream, &status) != CUDA_SUCCESS ||
      status != CU_STREAM_CAPTURE_STATUS_NONE)
    return;
  if (unused_.empty()) works_ = create_(&unused_.emplace_back(), CU_EVENT_DEFAULT) == CUDA_SUCCESS;
  works_ = works_ && record_(unused_.back(), stream) == CUDA_SUCCESS;
  if (works_) pending_.push_back({unused_.back(), step_end, step_end});
  unused_.pop_back();
}

// The GPU gives the time between two events exactly, but on its own clock. Each query bounds an event's time
// on our clock, and keeping within those bounds takes out both the clocks' offset and their drift.
void StepEvents::read_events() {
  const FileHeader& header = recording_.header();
  while (works_ && !pending_.empty()) {
    Mark& mark = pending_.front();
    const Ticks asked = read_ticks(header.clock);
    const CUresult result = query_(mark.event);
    works_ = result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY;
    if (result != CUDA_SUCCESS) {
      mark.earliest = asked;
      return;
    }
    const Anchor now = take_anchor(header.clock);
    Ticks done = mark.earliest;
    if (float milliseconds = 0;
        previous_ != nullptr && elapsed_(&milliseconds, previous_, mark.event) == CUDA_SUCCESS) {
      const auto length =
          std::chrono::duration_cast<Nanos>(std::chrono::duration<double, std::milli>(milliseconds));
      done = std::clamp(previous_done_ + ClockLine(header.first_anchor, now).tick_count(length), done,
                        std::max(done, now.ticks));
    }
    recording_.timeline().append(
        StepDoneRecord{head_of<StepDoneRecord>(Tag::kStepDone), mark.step_end, done});
    if (previous_ != nullptr) unused_.push_back(previous_);
    previous_ = mark.event;
    previous_done_ = done;
    pending_.pop_front();
  }
}

void StepEvents::finish() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  const Nanos deadline = system_time(CLOCK_MONOTONIC) + kExitTimeout;
  while (works_ && !pending_.empty() && !is_capturing_graph() && system_time(CLOCK_MONOTONIC) < deadline) {
    without_disturbing_captures([&] { read_events(); });
    if (!pending_.empty()) usleep(1000);
  }
  works_ = false;
}

}  // namespace torchprof
