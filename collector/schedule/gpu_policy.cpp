#include "collector/schedule/gpu_policy.h"

#include <algorithm>

namespace torchprof {
namespace {

// Switching on takes tens of milliseconds, which must not land in a recorded step.
constexpr std::chrono::seconds kLead(1);
// Steps that are inferred at rendering need GPU data from before any marker. That is worth its cost if the
// window is this near, or once this many events have passed with no marker.
constexpr int64_t kNearSteps = 8;
constexpr uint64_t kEventsWithoutMarker = 100'000;

bool window_is_near(const Schedule& schedule, const Situation& situation, Nanos origin) {
  if (schedule.kind == ScheduleKind::kClock) return situation.now + kLead >= origin + schedule.delay;
  if (schedule.kind != ScheduleKind::kSteps) return false;
  const int64_t first_active = schedule.skip_first + schedule.wait + schedule.warmup;
  if (situation.steps.source != StepSource::kNone)
    return situation.steps.next > first_active - std::max<int64_t>(schedule.warmup, 1);
  if (situation.step_is_named) return first_active == 0;
  return first_active <= kNearSteps || situation.events >= kEventsWithoutMarker;
}

bool last_window_has_passed(const Schedule& schedule, const Situation& situation, Nanos origin) {
  if (schedule.kind == ScheduleKind::kSteps) {
    return situation.steps.settled && action_at(schedule, situation.steps.next) == StepAction::kDone;
  }
  return schedule.kind == ScheduleKind::kClock && schedule.every == Nanos() &&
         situation.now >= origin + schedule.delay;
}

}  // namespace

GpuPhase next_gpu_phase(GpuPhase phase, const Schedule& schedule, const Situation& situation,
                        WindowReason window, Nanos origin) {
  if (phase == GpuPhase::kOver) return phase;
  if (window > WindowReason::kProvisional) return GpuPhase::kCapturing;
  if (last_window_has_passed(schedule, situation, origin) && window == WindowReason::kNone) {
    return phase == GpuPhase::kCapturing ? GpuPhase::kOver : phase;
  }
  return window_is_near(schedule, situation, origin) ? GpuPhase::kCapturing : phase;
}

}  // namespace torchprof
