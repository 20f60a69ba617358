// Questions for the CUDA driver that need no context and start nothing. Never ask them inside a CUPTI
// callback, or while the driver is starting.
#pragma once

#include "collector/recording/format.h"

namespace torchprof {

// Whether the program has loaded the driver and initialised it.
bool driver_has_started();
bool host_has_driver();
// With zeros for what the driver does not say.
DeviceRecord describe_device(uint32_t ordinal);

}  // namespace torchprof
