// Timestamps. A recording stores raw ticks, which are cheap to read, and occasional anchors that pair a tick
// with the system clocks. The reader converts ticks to time with one linear mapping (a ClockLine) per boot of
// a host, so all processes on that host share one clock.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <utility>

#include "collector/base/processor.h"

namespace torchprof {

using Nanos = std::chrono::nanoseconds;
enum class Ticks : uint64_t {};
constexpr Ticks kNever{UINT64_MAX};

constexpr int64_t operator-(Ticks a, Ticks b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}
constexpr Ticks operator+(Ticks a, int64_t count) {
  return Ticks{static_cast<uint64_t>(a) + static_cast<uint64_t>(count)};
}

enum class ClockKind : uint32_t { kMonotonic = 0, kCycleCounter = 1 };

inline Nanos system_time(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return std::chrono::seconds(now.tv_sec) + Nanos(now.tv_nsec);
}

inline Ticks read_ticks(ClockKind kind) {
  if (kind == ClockKind::kCycleCounter) [[likely]] {
    return Ticks{read_cycle_counter()};
  }
  return Ticks{static_cast<uint64_t>(system_time(CLOCK_MONOTONIC).count())};
}

struct Anchor {
  Ticks ticks{};
  Nanos monotonic{};
  Nanos unix_time{};
};

ClockKind choose_clock();
Anchor take_anchor(ClockKind kind);

class ClockLine {
 public:
  ClockLine(const Anchor& first, const Anchor& last);
  [[nodiscard]] Nanos unix_time(Ticks ticks) const {
    return origin_.unix_time + length(ticks - origin_.ticks);
  }
  [[nodiscard]] Nanos length(int64_t tick_count) const;
  [[nodiscard]] int64_t tick_count(Nanos length) const;

 private:
  Anchor origin_;
  double nanos_per_tick_ = 1;
};

}  // namespace torchprof
