// Decides whether and when this process first touches CUPTI, and adds a notice if it cannot. CUPTI slows
// launches from that moment on, even while it is switched off, so the moment is as late as the schedule
// allows.
#include "shim/gpu/gpu.h"

#include <algorithm>
#include <bit>

#include "collector/base/environment.h"
#include "collector/base/errno_guard.h"
#include "collector/base/host.h"
#include "shim/cuda/capture.h"
#include "shim/cuda/cuda_start.h"
#include "shim/cuda/device_monitor.h"
#include "shim/cuda/driver.h"
#include "shim/cuda/graph_captures.h"
#include "shim/cuda/shared_cupti.h"
#include "shim/cuda/step_events.h"
#include "shim/os/background_thread.h"
#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"

namespace torchprof {
namespace {

constexpr std::string_view kCudaVariable = "CUDA_INJECTION64_PATH";
constexpr std::string_view kNvtxVariable = "NVTX_INJECTION64_PATH";
constexpr const char* kAnotherTool = "There is no GPU data: CUDA_INJECTION64_PATH names another tool.";

// A forked child inherits these two, which is right: it cannot use CUDA once its parent has initialised it.
std::atomic<bool> cuda_has_started;
std::atomic<bool> cupti_was_tried;
std::atomic<bool> cuspy_is_in_use;
// These three are reset in a forked child.
std::atomic<bool> is_watching;
std::atomic<DeviceMonitor*> monitor;
std::atomic<StepEvents*> step_events;
bool another_tool_is_injected;
GpuHooks hooks;

CudaMode mode() { return startup().settings.cuda; }

bool is_unclaimed(std::string_view name) {
  const std::string_view value = variable(name);
  return value.empty() || value == "none" || base_name(value) == "libtorchprof.so";
}

// A container can see its host's devices here, even if it was started without access to them.
bool host_has_gpu() {
  const std::string devices = "/sys/bus/pci/devices/";
  return std::ranges::any_of(names_in_folder(devices), [&](const std::string& name) {
    return read_small_file(devices + name + "/vendor").starts_with("0x10de") &&  // NVIDIA
           read_small_file(devices + name + "/class").starts_with("0x03");       // a display controller
  });
}

// A child of multiprocessing learns its rank only when it joins a process group.
bool may_be_excluded_rank() {
  const FileHeader& header = existing_recording()->header();
  if (startup().settings.ranks.is_all() || load_acquire(header.rank_source) != RankSource::kNone ||
      load_acquire(header.step_source) != StepSource::kNone)
    return false;
  static const bool was_spawned = std::ranges::count(command_line(getpid()), "--multiprocessing-fork") != 0;
  return was_spawned;
}

GpuNeed need() {
  if (!is_watching || mode() != CudaMode::kFull) return GpuNeed::kNever;
  const GpuNeed scheduled = this_controller.load()->gpu_need();
  return scheduled == GpuNeed::kNow && !cupti_was_tried && may_be_excluded_rank() ? GpuNeed::kLater
                                                                                  : scheduled;
}

// Only versions before 12.5, which lack that function, are asked, because asking is a call into CUPTI.
bool must_subscribe_at_once() {
  const std::optional<Cupti> cupti = bind_cupti(cupti_of_torch());
  uint32_t version = 0;
  return cupti && cupti->enable_runtime_api == nullptr && cupti->get_version(&version) == CUPTI_SUCCESS &&
         needs(Remedy::kSubscribeWhenCudaStarts, version);
}

void start_capture(GpuMoment moment) {
  if (cupti_was_tried) return;
  const ErrnoGuard guard;
  const OutsideGraphCaptures outside;
  if (!outside || cupti_was_tried.exchange(true)) return;
  if (another_tool_is_injected) return add_notice(kAnotherTool);
  const std::optional<Cupti> cupti = bind_cupti(cupti_of_torch());
  if (!cupti)
    return add_notice(
        "There is no GPU data: the program has not loaded libcupti, 11.8 or later, as a shared library.");
  CUptiResult result =
      cuspy_is_in_use ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : Capture::start(*cupti, hooks);
  if (const auto shared = result != CUPTI_SUCCESS ? as_one_of_several(*cupti) : std::nullopt) {
    result = Capture::start(*shared, hooks);
  } else if (cuspy_is_in_use) {
    cupti_was_tried = false;  // Cuspy may yet subscribe in a way that allows others
    static std::atomic<bool> said = false;
    if (!said.exchange(true))
      add_notice(
          "The program uses PyTorch's Cuspy profiler, so there is GPU data only while Cuspy shares CUPTI.");
    return;
  }
  result == CUPTI_SUCCESS ? note_moment(*existing_recording(), moment)
                          : add_notice(notice_of_refusal(*cupti, result));
}

}  // namespace

void on_cuda_started() {
  if (open_recording() == nullptr || cuda_has_started.exchange(true)) return;
  pthread_atfork(nullptr, nullptr, [] {
    is_watching = false;
    monitor = nullptr;
    step_events = nullptr;
  });
  note_moment(*existing_recording(), GpuMoment::kCudaStarted);
  monitor = new DeviceMonitor(*existing_recording());
  start_background_thread("torchprof-nvml", *monitor);
  if (mode() == CudaMode::kLight)
    step_events = new StepEvents(*existing_recording(), hooks.register_exit_handler);
  is_watching = true;
  if (need() == GpuNeed::kNow || (need() == GpuNeed::kLater && must_subscribe_at_once()))
    start_capture(GpuMoment::kSubscribed);
  apply_gpu_need();
}

// Only CUPTI's callbacks can tie a graph's nodes to the operators that made them.
bool before_graph_capture(const void* stream) {
  if (!is_watching) return false;
  if (need() != GpuNeed::kNever) start_capture(GpuMoment::kSubscribedLate);
  Capture* capture = Capture::current();
  if (capture != nullptr) capture->prepare_for_graph_capture();
  const bool began = begin_graph_capture(stream);
  if (capture != nullptr) capture->follow_graph_captures();
  return began;
}

void after_graph_capture(const void* stream) {
  if (!is_watching) return;
  end_graph_capture(stream);
  if (Capture* capture = Capture::current()) capture->follow_graph_captures();
  apply_gpu_need();
}

void register_with_cuda(const std::string& library_path, GpuHooks given) {
  hooks = given;
  another_tool_is_injected = !is_unclaimed(kCudaVariable) && variable(kCudaVariable) != library_path;
  if (!another_tool_is_injected) set_variable(kCudaVariable, library_path);
  if (is_unclaimed(kNvtxVariable)) set_variable(kNvtxVariable, library_path);
}

void look_for_cuda() {
  // Each check walks the loaded libraries, so back off exponentially.
  static std::atomic<uint64_t> checks = 0;
  if (cuda_has_started.load(std::memory_order_relaxed) || mode() == CudaMode::kOff) return;
  const uint64_t count = ++checks;
  if (!std::has_single_bit(count)) return;
  const ErrnoGuard guard;
  if (driver_has_started()) return on_cuda_started();
  if (count == 1 && loaded_library("libtorch_cuda") != nullptr && !host_has_driver())
    store_release(existing_recording()->header().gpu_absence,
                  host_has_gpu() ? GpuAbsence::kGpuWithoutDriver : GpuAbsence::kNoDriver);
}

void apply_gpu_need() {
  if (need() != GpuNeed::kNow) return;
  const Ticks asked = read_ticks(existing_recording()->header().clock);
  start_capture(GpuMoment::kSubscribedLate);
  if (Capture* capture = Capture::current()) capture->apply_need(asked);
}

void after_marker() {
  StepEvents* events = step_events.load(std::memory_order_acquire);
  if (events == nullptr) return apply_gpu_need();
  const ErrnoGuard guard;
  events->mark(this_controller.load()->last_step_end());
}

void make_way_for_cuspy() {
  if (cuspy_is_in_use.exchange(true)) return;
  Capture* capture = Capture::current();
  if (capture == nullptr || capture->is_shared()) return;
  capture->give_up_cupti();
  cupti_was_tried = false;
}

bool gpu_data_is_pending() {
  const Capture* capture = Capture::current();
  return capture != nullptr &&
         capture->awaits_records_until(load_acquire(existing_recording()->header().last_window_end));
}

void finish_gpu() {
  if (!cuda_has_started && mode() != CudaMode::kOff && driver_has_started()) {
    add_notice(another_tool_is_injected ? kAnotherTool
                                        : "There is no GPU data: CUDA started without calling torchprof.");
  }
  is_watching = false;
  if (Capture* capture = Capture::current()) capture->finish();
  if (StepEvents* events = step_events) events->finish();
  if (DeviceMonitor* devices = monitor) devices->finish();
}

}  // namespace torchprof
