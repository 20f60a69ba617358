// Queries to the CUDA driver that need no context and initialise nothing. Never call these inside a CUPTI
// callback, or while the driver is initialising.
#pragma once

#include <string>
#include <vector>

#include "collector/recording/format.h"

namespace torchprof {

constexpr std::string_view kDriverLibrary = "libcuda.so";

bool driver_has_started();  // whether the program has loaded the driver and initialised it
bool host_has_driver();
DeviceRecord describe_device(uint32_t ordinal);  // unavailable fields are zero
std::vector<uint32_t> devices_in_use();        // the ordinals of the devices whose primary context is active
std::string pci_address_of(uint32_t ordinal);  // empty if unknown

}  // namespace torchprof
