// The records about a GPU besides its calls and its work, which are in format.h.
#pragma once

#include "collector/recording/format.h"

namespace torchprof {

// The call with this correlation id recorded the CUDA event head.value on a stream, or waited for that event.
constexpr uint8_t kAwaitsEvent = 1;
struct EventUseRecord {
  RecordHead head;
  uint32_t correlation;
  uint32_t stream;
};

// A launch that did not come straight from an operator. head.value is the StackId.
constexpr uint8_t kInsideOperator = 1;  // flag: an operator is open, but it called back into Python
struct LaunchSiteRecord {
  RecordHead head;
  Ticks time;
  uint32_t correlation;
  ThreadId thread;
};

// GPU tracing was off for this time, and was then switched on again.
struct GpuPauseRecord {
  RecordHead head;
  TickInterval time;
};

// The GPU finished the work of the step that the host left at `step_end`.
struct StepDoneRecord {
  RecordHead head;
  Ticks step_end;
  Ticks done;
};

// head.flags is the GpuMoment. kSubscribedLate means that the program may have made CUDA graphs already.
enum class GpuMoment : uint8_t { kCudaStarted, kSubscribed, kSubscribedLate, kCaptureBegan, kCaptureEnded };
struct GpuMomentRecord {
  RecordHead head;
  Ticks time;
};

// Why a GPU's clock is below its maximum.
enum class ClockLimit : uint8_t { kPowerCap, kHeat, kHardware, kClockSetting };
constexpr size_t kClockLimits = 4;
constexpr uint32_t kNoReading = UINT32_MAX;

// NVML's readings of one device over a period. head.value is the device's ordinal.
struct DeviceStateRecord {
  RecordHead head;
  TickInterval time;
  uint32_t readings;
  // Means over the readings.
  uint32_t clock_mhz;
  uint32_t milliwatts;
  uint32_t busy_percent;
  // The largest readings.
  uint32_t celsius;
  uint32_t memory_mib;
  uint32_t other_processes;
  // The latest readings.
  uint32_t max_clock_mhz;
  uint32_t limit_milliwatts;
  uint32_t default_limit_milliwatts;
  std::array<uint32_t, kClockLimits> limited;  // how many readings had each ClockLimit
  uint64_t millijoules;                        // 0 if unknown
};

// The offset of a CapturedCallRecord in the file, in 8-byte words.
enum class CapturedCallId : uint32_t { kNone = 0 };

// An operator that ran while a CUDA graph was being captured. head.value is its NameId, or kNone for a launch
// that did not come straight from an operator. Its inputs are an InputsRecord in the journal.
struct CapturedCallRecord {
  RecordHead head;
  CapturedCallId parent;
  ThreadId thread;
  int64_t sequence_number;
  uint32_t forward_thread;
  StackId stack;
  InputsId inputs;
};

// A CUDA graph node. head.value is the CapturedCallId of the call that created the node.
struct CapturedNodeRecord {
  RecordHead head;
  uint64_t node;
};

}  // namespace torchprof
