// Reads a GPU's state through NVML, which is loaded at run time. NVML's header is not a build dependency, so
// the few functions that are needed are declared here.
#pragma once

#include <string>

#include "collector/recording/gpu_records.h"

namespace torchprof {

class NvmlDevice {
 public:
  // The device is false if NVML is missing, fails to start, or does not know this PCI address.
  explicit NvmlDevice(const std::string& pci_address);
  explicit operator bool() const { return handle_ != nullptr; }

  // Returns one reading, in which `millijoules` counts from the driver's start. The caller sets the head and
  // the time.
  [[nodiscard]] DeviceStateRecord read() const;

 private:
  void* handle_ = nullptr;
  uint32_t max_clock_mhz_ = kNoReading;
  uint32_t default_limit_milliwatts_ = kNoReading;
};

}  // namespace torchprof
