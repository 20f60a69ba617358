// A fake NVML, for the fake driver's device 0. Like the real one in a container, it refuses some queries.
#include <chrono>
#include <cstdint>
#include <string_view>

namespace {

constexpr int kNoPermission = 4;
constexpr int kNotFound = 6;
constexpr int kListTooSmall = 7;

struct {
  unsigned clock_mhz = 1980;
  unsigned watts = 300;
  unsigned limit_watts = 700;
  unsigned busy_percent = 100;
  uint64_t reasons = 0;
  bool permitted = true;
} gpu;

int answer(unsigned* result, unsigned value) {
  *result = value;
  return gpu.permitted ? 0 : kNoPermission;
}

}  // namespace

extern "C" {

void fake_state(unsigned clock_mhz, unsigned watts, unsigned limit_watts, unsigned busy_percent,
                unsigned reasons, int permitted) {
  gpu = {clock_mhz, watts, limit_watts, busy_percent, reasons, permitted != 0};
}

int nvmlInit_v2() { return gpu.permitted ? 0 : kNoPermission; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* address, void** device) {
  *device = &gpu;
  return std::string_view(address) == "0000:10:00.0" ? 0 : kNotFound;
}

int nvmlDeviceGetClockInfo(void* /*device*/, int type, unsigned* mhz) {
  return answer(mhz, type == 1 ? gpu.clock_mhz : 1);
}
int nvmlDeviceGetMaxClockInfo(void* /*device*/, int type, unsigned* mhz) {
  return answer(mhz, type == 1 ? 1980 : 1);
}
int nvmlDeviceGetPowerUsage(void* /*device*/, unsigned* milliwatts) {
  return answer(milliwatts, gpu.watts * 1000);
}
int nvmlDeviceGetEnforcedPowerLimit(void* /*device*/, unsigned* milliwatts) {
  return answer(milliwatts, gpu.limit_watts * 1000);
}
int nvmlDeviceGetPowerManagementDefaultLimit(void* /*device*/, unsigned* milliwatts) {
  return answer(milliwatts, 700'000);
}
int nvmlDeviceGetTemperature(void* /*device*/, int /*sensor*/, unsigned* celsius) {
  return answer(celsius, 71);
}
int nvmlDeviceGetUtilizationRates(void* /*device*/, unsigned* rates) {
  return answer(rates, gpu.busy_percent);
}
int nvmlDeviceGetMemoryInfo(void* /*device*/, uint64_t* /*sizes*/) { return kNoPermission; }

int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count, void* /*processes*/) {
  *count = 3;
  return kListTooSmall;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, uint64_t* reasons) {
  *reasons = gpu.reasons;
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void* /*device*/, uint64_t* millijoules) {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  *millijoules = gpu.watts * std::chrono::duration_cast<std::chrono::milliseconds>(time).count();
  return 0;
}

}  // extern "C"
