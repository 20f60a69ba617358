#include "collector/schedule/window_plan.h"

#include <algorithm>

namespace torchprof {
namespace {

using namespace std::chrono_literals;

// The opening window may grow to this many events in order to finish its current step.
constexpr uint64_t kMaxOpeningEvents = kOpeningEvents * 5 / 4;
// The number of events in each later `auto` window, for a program without steps.
constexpr uint64_t kSampleEvents = 100'000;
// A pause between operators counts as active time only up to this length.
constexpr Nanos kMaxPause = 1s;

// Whether the program is in a wanted step, or in the gap between two wanted steps.
template <typename Wanted>
bool in_wanted_steps(const StepPosition& steps, Wanted wanted) {
  if (steps.open.empty()) return steps.next > 0 && wanted(steps.next - 1) && wanted(steps.next);
  return std::ranges::any_of(steps.open, wanted, &OpenStep::index);
}

}  // namespace

void WindowPlan::apply(const ControlCommand& command, const StepPosition& steps) {
  command_ = command;
  command_->first_step = std::max(command.first_step, steps.next);
}

void WindowPlan::open_again() {
  opening_ = true;
  last_opening_step_.reset();
  active_time_ = {};
  sample_until_events_ = 0;
}

WindowReason WindowPlan::decide(const JobState& job) {
  deadline_ = Nanos::max();
  const WindowReason planned = scheduled(job)     ? WindowReason::kScheduled
                               : provisional(job) ? WindowReason::kProvisional
                                                  : WindowReason::kNone;
  if (!command_applies(job, planned != WindowReason::kNone)) return planned;
  return command_->record ? WindowReason::kManual : WindowReason::kNone;
}

bool WindowPlan::command_applies(const JobState& job, bool wanted) {
  if (!command_) return false;
  const StepPosition& steps = job.steps;
  if (command_->step_count > 0) {
    const int64_t end = command_->first_step + command_->step_count;
    if (in_wanted_steps(steps, [&](int64_t step) { return step >= command_->first_step && step < end; }))
      return true;
    if (steps.next >= end) command_.reset();
    return false;
  }
  // A stop command with no time limit ends the current window, but later scheduled windows still open.
  const bool timed = command_->until != Nanos();
  if (timed ? job.now >= command_->until : !command_->record && !wanted) {
    command_.reset();
  } else if (timed) {
    deadline_ = std::min(deadline_, command_->until);
  }
  return command_.has_value();
}

bool WindowPlan::scheduled(const JobState& job) {
  switch (schedule_.kind) {
    case ScheduleKind::kAuto:
      return scheduled_automatically(job);
    case ScheduleKind::kSteps:
      return in_wanted_steps(job.steps,
                             [&](int64_t step) { return action_at(schedule_, step) == StepAction::kRecord; });
    case ScheduleKind::kClock:
      return scheduled_by_clock(job.now);
    case ScheduleKind::kInside:
      return job.inside;
    default:
      return schedule_.kind != ScheduleKind::kManual;
  }
}

bool WindowPlan::scheduled_automatically(const JobState& job) {
  const StepPosition& steps = job.steps;
  active_time_ += std::clamp(job.now - std::exchange(last_decision_, job.now), Nanos(), kMaxPause);
  if (opening_) {
    if (job.events < kOpeningEvents) return true;
    if (!last_opening_step_) last_opening_step_ = steps.next - 1;
    const bool finishing = std::ranges::count(steps.open, *last_opening_step_, &OpenStep::index) != 0;
    if (finishing && job.events < kMaxOpeningEvents) return true;
    if (finishing) cut_off_step_ = {steps.numbering, *last_opening_step_};
    opening_ = false;
    next_sample_ = 2 * active_time_;
    steps_at_last_sample_ = steps.next;
  }
  if (active_time_ >= next_sample_) {
    next_sample_ = 2 * active_time_;
    const bool stepping = std::exchange(steps_at_last_sample_, steps.next) != steps.next;
    if (!stepping) sample_until_events_ = job.events + kSampleEvents;
  }
  return job.events < sample_until_events_ || in_wanted_steps(steps, [&](int64_t step) {
           return action_at(schedule_, step) == StepAction::kRecord &&
                  std::pair(steps.numbering, step) != cut_off_step_;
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

// Until the marker is certain, everything is recorded, and the renderer trims the result to the schedule.
bool WindowPlan::provisional(const JobState& job) const {
  const bool early = job.events < kOpeningEvents;
  if (schedule_.kind == ScheduleKind::kInside) return !job.has_been_inside && early;
  const StepPosition& steps = job.steps;
  return schedule_.kind == ScheduleKind::kSteps &&
         (steps.source == StepSource::kNone || (!steps.settled && early));
}

}  // namespace torchprof
