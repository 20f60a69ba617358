// Decides whether and when this process starts its only Capture, and adds a notice if it cannot.
#include "shim/gpu/gpu.h"

#include <algorithm>
#include <bit>

#include "collector/base/environment.h"
#include "collector/base/errno_guard.h"
#include "collector/base/host.h"
#include "shim/cuda/capture.h"
#include "shim/cuda/driver.h"
#include "shim/os/symbols.h"
#include "shim/process/process_recording.h"
#include "shim/process/startup.h"

namespace torchprof {
namespace {

constexpr std::string_view kCudaVariable = "CUDA_INJECTION64_PATH";
constexpr std::string_view kNvtxVariable = "NVTX_INJECTION64_PATH";
constexpr const char* kAnotherTool = "There is no GPU data: CUDA_INJECTION64_PATH names another tool.";

// A forked child inherits this state, which is right: it cannot use CUDA once its parent has initialised it.
std::atomic<bool> tried;
std::atomic<bool> records_are_taken;
bool another_tool_is_injected;
GpuHooks hooks;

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

}  // namespace

void start_capture() {
  if (open_recording() == nullptr || tried.exchange(true)) return;
  if (another_tool_is_injected) return add_notice(kAnotherTool);
  if (records_are_taken)
    return add_notice("There is no GPU data: the program's own profiler is using CUPTI.");
  const std::optional<Cupti> cupti = bind_cupti(cupti_of_torch());
  if (!cupti)
    return add_notice(
        "There is no GPU data: the program has not loaded libcupti, 11.8 or later, as a shared library.");
  Capture::start(*cupti, hooks);
}

void give_up_records() {
  records_are_taken = true;
  if (Capture* capture = Capture::current()) capture->give_up_records();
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
  if (tried.load(std::memory_order_relaxed) || !startup().settings.cuda) return;
  const uint64_t count = ++checks;
  if (!std::has_single_bit(count)) return;
  const ErrnoGuard guard;
  if (driver_has_started()) return start_capture();
  if (count == 1 && loaded_library("libtorch_cuda") != nullptr && !host_has_driver())
    store_release(existing_recording()->header().gpu_absence,
                  host_has_gpu() ? GpuAbsence::kGpuWithoutDriver : GpuAbsence::kNoDriver);
}

void apply_gpu_phase() {
  if (Capture* capture = Capture::current()) capture->apply_phase();
}

bool gpu_data_is_pending() {
  const Capture* capture = Capture::current();
  return capture != nullptr &&
         capture->awaits_records_until(load_acquire(existing_recording()->header().last_window_end));
}

void finish_gpu() {
  if (Capture* capture = Capture::current()) {
    capture->finish();
  } else if (!tried && startup().settings.cuda && driver_has_started()) {
    add_notice(another_tool_is_injected ? kAnotherTool
                                        : "There is no GPU data: CUDA started without calling torchprof.");
  }
}

}  // namespace torchprof
