// A fake libcuda, whose devices resemble an A100.
#include "tests/fakes/cuda/driver.h"

#include <cuda.h>
#include <dlfcn.h>

#include <map>

namespace {

DriverState state = DriverState::kLoaded;

CUresult answer() {
  forbid(state == DriverState::kStarting, "a CUDA call while the driver is starting");
  return state == DriverState::kStarted ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

}  // namespace

DriverState driver_state() { return state; }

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
