// A fake libcuda, whose devices resemble an A100.
#include "tests/fakes/cuda/driver.h"

#include <cuda.h>
#include <dlfcn.h>

#include <chrono>
#include <map>
#include <utility>

namespace {

std::atomic<DriverState> state = DriverState::kLoaded;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

uint64_t& time_of(CUevent event) { return *reinterpret_cast<uint64_t*>(event); }

CUresult answer() {
  forbid(state == DriverState::kStarting, "a CUDA call while the driver is starting");
  return state == DriverState::kStarted ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

}  // namespace

DriverState driver_state() { return state; }

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::atomic<uint64_t>& queue_is_free_at() {
  static std::atomic<uint64_t> time;
  return time;
}

std::atomic<bool>& is_capturing() {
  static std::atomic<bool> capturing;
  return capturing;
}

CUresult cuInit(unsigned /*flags*/) {
  state = DriverState::kStarting;
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (void* tool = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr) {
    reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))();
  }
  state = DriverState::kStarted;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 8;
  return answer();
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return answer();
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::snprintf(name, length, "Fake GPU");
  return answer();
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  *bytes = size_t{40} << 30;
  return answer();
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 8},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 108},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 167936},
  };
  *value = values[attribute];
  return answer();
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* active) {
  *active = device == 0 ? 1 : 0;
  return answer();
}

CUresult cuDeviceGetPCIBusId(char* address, int length, CUdevice device) {
  std::snprintf(address, length, "0000:%02x:00.0", device + 0x10);
  return answer();
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = reinterpret_cast<CUcontext>(&state);
  return answer();
}

CUresult cuCtxGetDevice(CUdevice* device) {
  *device = 0;
  return answer();
}

CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  *status = is_capturing() ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return answer();
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return answer();
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  *event = reinterpret_cast<CUevent>(new uint64_t);
  return answer();
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  forbid(is_capturing(), "recording an event into the program's graph");
  forbid(stream == nullptr, "an event on the default stream, which is not PyTorch's current one");
  time_of(event) = std::max(now(), queue_is_free_at().load());
  return answer();
}

CUresult cuEventQuery(CUevent event) {
  forbid(is_capturing() && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED,
         "a query that breaks a graph's capture");
  return time_of(event) <= now() ? answer() : CUDA_ERROR_NOT_READY;
}

// Newer headers give this name to a second version. The driver exports both.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent first, CUevent second) {
  forbid(time_of(first) > now() || time_of(second) > now(), "timing an event that has not been reached");
  *milliseconds = static_cast<float>(time_of(second) - time_of(first)) / 1e6F;
  return answer();
}
