#include "collector/base/clock.h"

#include <sys/prctl.h>

#include <algorithm>

#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

// Clamps far beyond any real recording, so that arithmetic on a damaged recording cannot overflow.
int64_t bounded(double value) { return static_cast<int64_t>(std::clamp(value, -2e18, 2e18)); }

}  // namespace

ClockKind choose_clock() {
  int access = PR_TSC_ENABLE;
  prctl(PR_GET_TSC, &access);
  const std::string source =
      read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource");
  const bool trusted = access == PR_TSC_ENABLE && trim(source) == kCycleCounterClockSource;
  return trusted ? ClockKind::kCycleCounter : ClockKind::kMonotonic;
}

Anchor take_anchor(ClockKind kind) {
  // Any attempt may be preempted, so keep the one whose two tick readings are closest together.
  Anchor best;
  int64_t tightest = INT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Ticks before = read_ticks(kind);
    const Nanos monotonic = system_time(CLOCK_MONOTONIC);
    const Nanos unix_time = system_time(CLOCK_REALTIME);
    const int64_t width = read_ticks(kind) - before;
    if (width < tightest) {
      tightest = width;
      best = {before + width / 2, monotonic, unix_time};
    }
  }
  return best;
}

ClockLine::ClockLine(const Anchor& first, const Anchor& last) : origin_(first) {
  if (last.ticks - first.ticks > 0 && last.monotonic > first.monotonic) {
    nanos_per_tick_ =
        (static_cast<double>(last.monotonic.count()) - static_cast<double>(first.monotonic.count())) /
        static_cast<double>(last.ticks - first.ticks);
  }
}

Nanos ClockLine::length(int64_t tick_count) const {
  return Nanos(bounded(static_cast<double>(tick_count) * nanos_per_tick_));
}

int64_t ClockLine::tick_count(Nanos length) const {
  return bounded(static_cast<double>(length.count()) / nanos_per_tick_);
}

}  // namespace torchprof
