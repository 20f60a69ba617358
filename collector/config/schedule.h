// The SCHEDULE and RANKS settings: when, and where, to record in full.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

enum class ScheduleKind { kAuto, kAll, kSteps, kClock, kInside, kLast, kManual };

struct Schedule {
  ScheduleKind kind = ScheduleKind::kAuto;
  std::string text;
  // kSteps, as in torch.profiler.schedule. A `repeat` of 0 is for ever.
  int64_t wait = 0;
  int64_t warmup = 0;
  int64_t active = 0;
  int64_t repeat = 1;
  int64_t skip_first = 0;
  // kClock. A `duration` of 0 is to the end, and an `every` of 0 is once.
  Nanos delay{};
  Nanos duration{};
  Nanos every{};
  // kInside
  std::string inside;
  // kLast: one of the two.
  int64_t last_steps = 0;
  Nanos last_time{};
};

// The `auto` schedule's first window, and how long a guess at the steps stays open to correction.
constexpr uint64_t kOpeningEvents = 1'000'000;
// How many of its slowest steps a recording holds on to.
constexpr size_t kSlowestSteps = 5;

std::optional<Schedule> parse_schedule(std::string_view text);
// "30s", "1.5m", "200ms", "2h"
std::optional<Nanos> parse_duration(std::string_view text);

enum class StepAction { kWait, kWarmUp, kRecord, kDone };
// For the schedules that go by steps: kSteps, and kAuto after its first window.
StepAction action_at(const Schedule& schedule, int64_t step);

class RankSet {
 public:
  static std::optional<RankSet> parse(std::string_view text);
  [[nodiscard]] bool contains(int rank) const;

 private:
  std::vector<std::pair<int, int>> ranges_;  // inclusive; none means all
};

}  // namespace torchprof
