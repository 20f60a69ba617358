#include "collector/schedule/gpu_policy.h"

#include <algorithm>

namespace torchprof {
namespace {

// Enable CUPTI this long before a timed window, because enabling it takes tens of milliseconds.
constexpr std::chrono::seconds kLeadTime(1);
// If the renderer has to infer the steps, it needs GPU data although no marker was seen. So with no marker,
// CUPTI is enabled if the window starts within kNearSteps steps, or after kEventsWithoutMarker events.
constexpr int64_t kNearSteps = 8;
constexpr uint64_t kEventsWithoutMarker = 100'000;

bool window_is_near(const Schedule& schedule, const JobState& job, Nanos origin) {
  if (schedule.kind == ScheduleKind::kClock) return job.now + kLeadTime >= origin + schedule.delay;
  if (schedule.kind != ScheduleKind::kSteps) return false;
  const int64_t first_active = schedule.skip_first + schedule.wait + schedule.warmup;
  if (job.steps.source != StepSource::kNone)
    return job.steps.next > first_active - std::max<int64_t>(schedule.warmup, 1);
  if (job.step_is_named) return first_active == 0;
  return first_active <= kNearSteps || job.events >= kEventsWithoutMarker;
}

bool last_window_has_passed(const Schedule& schedule, const JobState& job, Nanos origin) {
  if (schedule.kind == ScheduleKind::kSteps)
    return job.steps.settled && action_at(schedule, job.steps.next) == StepAction::kDone;
  return schedule.kind == ScheduleKind::kClock && schedule.every == Nanos() &&
         job.now >= origin + schedule.delay;
}

}  // namespace

GpuPhase next_gpu_phase(GpuPhase phase, const Schedule& schedule, const JobState& job, WindowReason window,
                        Nanos origin) {
  if (phase == GpuPhase::kOver) return phase;
  if (window > WindowReason::kProvisional) return GpuPhase::kCapturing;
  if (last_window_has_passed(schedule, job, origin) && window == WindowReason::kNone)
    return phase == GpuPhase::kCapturing ? GpuPhase::kOver : phase;
  return window_is_near(schedule, job, origin) ? GpuPhase::kCapturing : phase;
}

}  // namespace torchprof
