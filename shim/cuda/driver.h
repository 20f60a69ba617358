// Queries to the CUDA driver that need no context and initialise nothing. Never call these inside a CUPTI
// callback, or while the driver is initialising.
#pragma once

#include "collector/recording/format.h"

namespace torchprof {

bool driver_has_started();  // whether the program has loaded the driver and initialised it
bool host_has_driver();
DeviceRecord describe_device(uint32_t ordinal);  // unavailable fields are zero

}  // namespace torchprof
