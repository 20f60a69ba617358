#include "collector/schedule/retention_policy.h"

#include <algorithm>

namespace torchprof {

static_assert(std::tuple_size_v<decltype(Retention::slowest_steps)> == kSlowestSteps);

void RetentionPolicy::window_changed(WindowReason closing, WindowReason opening, Ticks when) {
  if (closing == WindowReason::kManual) retention_.manual_window.end = when;
  if (opening == WindowReason::kManual) retention_.manual_window = {when, kNever};
  if (schedule_.kind == ScheduleKind::kLast) return;
  // A provisional window is kept as the first window until a scheduled or manual window opens.
  if (retention_.first_window.end == kNever) retention_.first_window.end = when;
  if (opening != WindowReason::kNone && !has_first_window_) retention_.first_window = {when, kNever};
  has_first_window_ |= opening > WindowReason::kProvisional;
}

void RetentionPolicy::restart_first_window(Ticks when) { retention_.first_window = {when, kNever}; }

void RetentionPolicy::step_recorded(uint32_t numbering, TickInterval step) {
  if (std::exchange(numbering_, numbering) != numbering) {
    retention_.slowest_steps = {};
    latest_begins_.clear();
  }
  const auto length = [](const TickInterval& interval) { return interval.end - interval.begin; };
  TickInterval& quickest = *std::ranges::min_element(retention_.slowest_steps, {}, length);
  if (length(step) > length(quickest)) quickest = step;
  if (schedule_.last_steps == 0) return;
  latest_begins_.push_back(step.begin);
  // No recording could hold more steps than this.
  constexpr int64_t kMaxSteps = 1 << 20;
  if (std::ssize(latest_begins_) > std::min(schedule_.last_steps, kMaxSteps)) latest_begins_.pop_front();
}

void RetentionPolicy::advance(const StepPosition& steps, Ticks now, const ClockLine& clock) {
  if (schedule_.kind != ScheduleKind::kLast) return;
  const bool stepless = schedule_.last_steps > 0 && latest_begins_.empty();
  store_release(retention_.max_chunks, stepless ? kOpeningEvents * sizeof(ShortSpan) / kChunkBytes : 0);
  Ticks oldest{};
  if (schedule_.last_steps == 0) {
    oldest = now + -std::min(clock.tick_count(schedule_.last_time), now - Ticks{});
  } else if (std::ssize(latest_begins_) == schedule_.last_steps) {
    oldest = latest_begins_.front();
  }
  // Open steps must not expire, because they may turn out to be among the slowest.
  for (const OpenStep& step : steps.open) oldest = std::min(oldest, step.begin);
  store_release(retention_.expired_before, oldest);
}

}  // namespace torchprof
