// Each GPU's clock, power, temperature and energy while the loop ran, from NVML's readings.
#pragma once

#include "report/analyse/host/steps.h"

namespace torchprof {

// Indexed by ClockLimit.
constexpr auto kClockLimitNames =
    std::to_array<std::string_view>({"power_cap", "heat", "hardware", "clock_setting"});

struct DeviceStateFigures : DeviceState {
  Nanos measured{};      // the time that the readings cover
  bool in_loop = false;  // they are those of the steps after the warm-up, and not of the whole run
  std::optional<double> joules_per_step;
};

std::vector<DeviceStateFigures> describe_device_states(const Profile& profile,
                                                       const std::vector<StepRow>& steps);

// How much of a step the GPU works, for a run without captured GPU work. Unset if nothing shows that.
std::optional<double> watched_busy_share(const std::optional<LoopFigures>& loop,
                                         const std::vector<DeviceStateFigures>& states);

}  // namespace torchprof
