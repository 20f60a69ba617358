#include "collector/schedule/window_plan.h"

#include <algorithm>

namespace torchprof {
namespace {

using namespace std::chrono_literals;

// The opening window may run this far over, to finish its step.
constexpr uint64_t kMaxOpeningEvents = kOpeningEvents * 5 / 4;
// The size of each later window in a program without steps.
constexpr uint64_t kSampleEvents = 100'000;
// A longer pause between operators is not active time.
constexpr Nanos kMaxPause = 1s;

// In a wanted step, or in the gap between two.
template <typename Wanted>
bool in_wanted_steps(const StepPosition& steps, Wanted wanted) {
  if (steps.open.empty()) return steps.next > 0 && wanted(steps.next - 1) && wanted(steps.next);
  return std::ranges::any_of(steps.open, wanted, &OpenStep::index);
}

}  // namespace

void WindowPlan::apply(const ControlCommand& order, const StepPosition& steps) {
  order_ = order;
  order_->first_step = std::max(order.first_step, steps.next);
}

WindowReason WindowPlan::decide(const Situation& situation) {
  deadline_ = Nanos::max();
  const WindowReason planned = scheduled(situation)     ? WindowReason::kScheduled
                               : provisional(situation) ? WindowReason::kProvisional
                                                        : WindowReason::kNone;
  if (!order_applies(situation, planned != WindowReason::kNone)) return planned;
  return order_->record ? WindowReason::kManual : WindowReason::kNone;
}

bool WindowPlan::order_applies(const Situation& situation, bool wanted) {
  if (!order_) return false;
  const StepPosition& steps = situation.steps;
  if (order_->step_count > 0) {
    const int64_t end = order_->first_step + order_->step_count;
    if (in_wanted_steps(steps, [&](int64_t step) { return step >= order_->first_step && step < end; }))
      return true;
    if (steps.next >= end) order_.reset();
    return false;
  }
  // A plain stop ends the schedule's current window, and leaves its later ones alone.
  const bool timed = order_->until != Nanos();
  if (timed ? situation.now >= order_->until : !order_->record && !wanted) {
    order_.reset();
  } else if (timed) {
    deadline_ = std::min(deadline_, order_->until);
  }
  return order_.has_value();
}

bool WindowPlan::scheduled(const Situation& situation) {
  switch (schedule_.kind) {
    case ScheduleKind::kAuto:
      return scheduled_automatically(situation);
    case ScheduleKind::kSteps:
      return in_wanted_steps(situation.steps,
                             [&](int64_t step) { return action_at(schedule_, step) == StepAction::kRecord; });
    case ScheduleKind::kClock:
      return scheduled_by_clock(situation.now);
    case ScheduleKind::kInside:
      return situation.inside;
    default:
      return schedule_.kind != ScheduleKind::kManual;
  }
}

bool WindowPlan::scheduled_automatically(const Situation& situation) {
  const StepPosition& steps = situation.steps;
  active_time_ +=
      std::clamp(situation.now - std::exchange(last_decision_, situation.now), Nanos(), kMaxPause);
  if (opening_) {
    if (situation.events < kOpeningEvents) return true;
    if (!last_opening_step_) last_opening_step_ = steps.next - 1;
    const bool finishing = std::ranges::count(steps.open, *last_opening_step_, &OpenStep::index) != 0;
    if (finishing && situation.events < kMaxOpeningEvents) return true;
    if (finishing) broken_step_ = {steps.numbering, *last_opening_step_};
    opening_ = false;
    next_sample_ = 2 * active_time_;
    steps_at_last_sample_ = steps.next;
  }
  if (active_time_ >= next_sample_) {
    next_sample_ = 2 * active_time_;
    const bool stepping = std::exchange(steps_at_last_sample_, steps.next) != steps.next;
    if (!stepping) sample_until_events_ = situation.events + kSampleEvents;
  }
  return situation.events < sample_until_events_ || in_wanted_steps(steps, [&](int64_t step) {
           return action_at(schedule_, step) == StepAction::kRecord &&
                  std::pair(steps.numbering, step) != broken_step_;
         });
}

bool WindowPlan::scheduled_by_clock(Nanos now) {
  Nanos opens = origin_ + schedule_.delay;
  if (now >= opens && schedule_.every > Nanos()) opens += (now - opens) / schedule_.every * schedule_.every;
  const Nanos closes = schedule_.duration > Nanos() ? opens + schedule_.duration : Nanos::max();
  const Nanos reopens = schedule_.every > Nanos() ? opens + schedule_.every : Nanos::max();
  deadline_ = now < opens ? opens : now < closes ? closes : reopens;
  return now >= opens && now < closes;
}

// Until the marker is known for sure, everything is recorded, and the renderer trims it.
bool WindowPlan::provisional(const Situation& situation) const {
  const bool early = situation.events < kOpeningEvents;
  if (schedule_.kind == ScheduleKind::kInside) return !situation.has_been_inside && early;
  const StepPosition& steps = situation.steps;
  return schedule_.kind == ScheduleKind::kSteps &&
         (steps.source == StepSource::kNone || (!steps.settled && early));
}

}  // namespace torchprof
