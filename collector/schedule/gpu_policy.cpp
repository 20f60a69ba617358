#include "collector/schedule/gpu_policy.h"

namespace torchprof {
namespace {

// Enable CUPTI this long before a timed window, because enabling it takes tens of milliseconds.
constexpr std::chrono::milliseconds kLeadTime(250);
// If the renderer has to infer the steps, it needs GPU data although no marker was seen. So with no marker,
// CUPTI is enabled if the window starts within kNearSteps steps, or after kEventsWithoutMarker events.
constexpr int64_t kNearSteps = 8;
constexpr uint64_t kEventsWithoutMarker = 100'000;

Nanos next_timed_window(const Schedule& schedule, Nanos now, Nanos origin) {
  const Nanos first = origin + schedule.delay;
  if (now < first || schedule.every == Nanos()) return first;
  return first + ((now - first) / schedule.every + 1) * schedule.every;
}

bool window_is_near(const Schedule& schedule, const JobState& job, Nanos origin) {
  if (schedule.kind == ScheduleKind::kClock)
    return job.now + kLeadTime >= next_timed_window(schedule, job.now, origin);
  if (schedule.kind != ScheduleKind::kSteps && schedule.kind != ScheduleKind::kAuto) return false;
  const int64_t next = job.steps.next;
  if (job.steps.source != StepSource::kNone) {
    return action_at(schedule, next) == StepAction::kRecord ||
           (next > 0 && action_at(schedule, next - 1) == StepAction::kWarmUp);
  }
  if (schedule.kind == ScheduleKind::kAuto) return false;
  const int64_t first_active = schedule.skip_first + schedule.wait + schedule.warmup;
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

GpuNeed gpu_need_at(const Schedule& schedule, const JobState& job, WindowReason window, Nanos origin) {
  if (window > WindowReason::kProvisional) return GpuNeed::kNow;
  if (last_window_has_passed(schedule, job, origin) && window == WindowReason::kNone) return GpuNeed::kNever;
  return window_is_near(schedule, job, origin) ? GpuNeed::kNow : GpuNeed::kLater;
}

}  // namespace torchprof
