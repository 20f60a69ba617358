#include "shim/cuda/nvml.h"

#include <dlfcn.h>

#include "shim/os/symbols.h"

namespace torchprof {
namespace {

constexpr int kSuccess = 0;
constexpr int kListTooSmall = 7;
constexpr int kMultiprocessorClock = 1;
constexpr int kDieSensor = 0;
// For each ClockLimit, its bits among NVML's "clocks event reasons". The general bit for a slowdown by the
// hardware is also set when the cause is heat.
constexpr uint64_t kHeatBits = 0x20 | 0x40;
constexpr std::array<uint64_t, kClockLimits> kLimitBits = {0x4, kHeatBits, 0x8 | 0x80, 0x2};

struct Utilisation {
  unsigned multiprocessors;
  unsigned memory;
};
struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

void* load_nvml() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) dlerror();
  int (*start)() = nullptr;
  return bind(start, library, "nvmlInit_v2") && start() == kSuccess ? library : nullptr;
}

// Returns NVML's status, or -1 if the function is missing.
template <typename... Arguments>
int call(const char* name, Arguments... arguments) {
  static void* const library = load_nvml();
  int (*function)(Arguments...) = nullptr;
  return bind(function, library, name) ? function(arguments...) : -1;
}

template <typename... Arguments>
uint32_t number(const char* name, Arguments... arguments) {
  unsigned value = 0;
  return call(name, arguments..., &value) == kSuccess ? value : kNoReading;
}

uint32_t count_other_processes(void* device) {
  unsigned count = 0;
  const int status =
      call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, static_cast<void*>(nullptr));
  // In a container, NVML may list nothing, or the host's pids. So this process is not looked for by its pid.
  return status == kListTooSmall && count > 0 ? count - 1 : kNoReading;
}

}  // namespace

NvmlDevice::NvmlDevice(const std::string& pci_address) {
  if (call("nvmlDeviceGetHandleByPciBusId_v2", pci_address.c_str(), &handle_) != kSuccess) handle_ = nullptr;
  if (handle_ == nullptr) return;
  max_clock_mhz_ = number("nvmlDeviceGetMaxClockInfo", handle_, kMultiprocessorClock);
  default_limit_milliwatts_ = number("nvmlDeviceGetPowerManagementDefaultLimit", handle_);
}

DeviceStateRecord NvmlDevice::read() const {
  Utilisation utilisation{};
  Memory memory{};
  DeviceStateRecord state{
      .readings = 1,
      .clock_mhz = number("nvmlDeviceGetClockInfo", handle_, kMultiprocessorClock),
      .milliwatts = number("nvmlDeviceGetPowerUsage", handle_),
      .busy_percent = call("nvmlDeviceGetUtilizationRates", handle_, &utilisation) == kSuccess
                          ? utilisation.multiprocessors
                          : kNoReading,
      .celsius = number("nvmlDeviceGetTemperature", handle_, kDieSensor),
      .memory_mib = call("nvmlDeviceGetMemoryInfo", handle_, &memory) == kSuccess
                        ? static_cast<uint32_t>(memory.used >> 20)
                        : kNoReading,
      .other_processes = count_other_processes(handle_),
      .max_clock_mhz = max_clock_mhz_,
      .limit_milliwatts = number("nvmlDeviceGetEnforcedPowerLimit", handle_),
      .default_limit_milliwatts = default_limit_milliwatts_};
  uint64_t reasons = 0;
  // Newer drivers keep the older name too.
  if (call("nvmlDeviceGetCurrentClocksThrottleReasons", handle_, &reasons) != kSuccess) reasons = 0;
  for (size_t i = 0; i < kClockLimits; ++i) state.limited[i] = (reasons & kLimitBits[i]) != 0 ? 1 : 0;
  if ((reasons & kHeatBits) != 0) state.limited[static_cast<size_t>(ClockLimit::kHardware)] = 0;
  if (call("nvmlDeviceGetTotalEnergyConsumption", handle_, &state.millijoules) != kSuccess)
    state.millijoules = 0;
  return state;
}

}  // namespace torchprof
