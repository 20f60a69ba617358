// A GPU's state over one period of the run, as NVML gave it. An unknown reading is unset.
#pragma once

#include <array>
#include <optional>

#include "collector/recording/gpu_records.h"
#include "report/model/intervals.h"

namespace torchprof {

struct DeviceState {
  int32_t device = 0;
  int64_t readings = 0;
  // Means over the readings.
  std::optional<double> clock_mhz;
  std::optional<double> watts;
  std::optional<double> busy_share;            // of the time, with a kernel of any process running
  std::array<double, kClockLimits> limited{};  // the share of the readings that had each ClockLimit
  // The largest readings.
  std::optional<double> max_clock_mhz;
  std::optional<double> limit_watts;
  std::optional<double> default_limit_watts;
  std::optional<double> celsius;
  std::optional<double> memory_bytes;
  std::optional<double> other_processes;
  std::optional<double> joules;  // over the whole period
};

struct DeviceReading : Interval, DeviceState {};

}  // namespace torchprof
