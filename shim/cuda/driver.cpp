#include "shim/cuda/driver.h"

#include <cuda.h>
#include <unistd.h>

#include "collector/base/text.h"
#include "shim/os/symbols.h"

namespace torchprof {
namespace {

// In the order of DeviceRecord::attributes.
constexpr std::array<CUdevice_attribute, 12> kAttributes = {
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
    CU_DEVICE_ATTRIBUTE_WARP_SIZE,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
    CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR,
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK,
    CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
};

template <typename Function, typename... Arguments>
bool ask(void* driver, const char* name, Arguments... arguments) {
  Function* function = nullptr;
  return bind(function, driver, name) && function(arguments...) == CUDA_SUCCESS;
}

}  // namespace

bool driver_has_started() {
  int count = 0;
  return ask<decltype(cuDeviceGetCount)>(loaded_library(kDriverLibrary), "cuDeviceGetCount", &count) &&
         count > 0;
}

bool host_has_driver() {
  // /dev/dxg is the GPU device under WSL.
  return access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0 ||
         loaded_library(kDriverLibrary) != nullptr;
}

std::vector<uint32_t> devices_in_use() {
  void* driver = loaded_library(kDriverLibrary);
  int count = 0;
  ask<decltype(cuDeviceGetCount)>(driver, "cuDeviceGetCount", &count);
  std::vector<uint32_t> ordinals;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUdevice device = 0;
    unsigned flags = 0;
    int active = 0;
    if (ask<decltype(cuDeviceGet)>(driver, "cuDeviceGet", &device, ordinal) &&
        ask<decltype(cuDevicePrimaryCtxGetState)>(driver, "cuDevicePrimaryCtxGetState", device, &flags,
                                                  &active) &&
        active != 0)
      ordinals.push_back(static_cast<uint32_t>(ordinal));
  }
  return ordinals;
}

std::string pci_address_of(uint32_t ordinal) {
  void* driver = loaded_library(kDriverLibrary);
  CUdevice device = 0;
  std::array<char, 32> address{};
  if (ask<decltype(cuDeviceGet)>(driver, "cuDeviceGet", &device, static_cast<int>(ordinal)))
    ask<decltype(cuDeviceGetPCIBusId)>(driver, "cuDeviceGetPCIBusId", address.data(),
                                       static_cast<int>(address.size()), device);
  return field_text(address);
}

DeviceRecord describe_device(uint32_t ordinal) {
  DeviceRecord record{head_of<DeviceRecord>(Tag::kDevice, ordinal)};
  void* driver = loaded_library(kDriverLibrary);
  CUdevice device = 0;
  if (!ask<decltype(cuDeviceGet)>(driver, "cuDeviceGet", &device, static_cast<int>(ordinal))) return record;
  ask<decltype(cuDeviceGetName)>(driver, "cuDeviceGetName", record.name.data(),
                                 static_cast<int>(record.name.size()), device);
  ask<decltype(cuDeviceTotalMem)>(driver, "cuDeviceTotalMem_v2", &record.memory_bytes, device);
  for (size_t i = 0; i < kAttributes.size(); ++i) {
    ask<decltype(cuDeviceGetAttribute)>(driver, "cuDeviceGetAttribute", &record.attributes[i], kAttributes[i],
                                        device);
  }
  return record;
}

}  // namespace torchprof
