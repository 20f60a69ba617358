// Parses the SCHEDULE and RANKS settings, which say when, and on which ranks, every operator is recorded.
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
  // For kSteps, as in torch.profiler.schedule. A `repeat` of 0 repeats for ever.
  int64_t wait = 0;
  int64_t warmup = 0;
  int64_t active = 0;
  int64_t repeat = 1;
  int64_t skip_first = 0;
  // For kClock. A `duration` of 0 lasts until the job ends, and an `every` of 0 means a single window.
  Nanos delay{};
  Nanos duration{};
  Nanos every{};
  std::string inside;  // for kInside
  // For kLast, the flight recorder. Only one of the two is set.
  int64_t last_steps = 0;
  Nanos last_time{};
};

// The number of events in the `auto` schedule's first window, and the limit on a provisional window.
constexpr uint64_t kOpeningEvents = 1'000'000;
// How many of the slowest steps a recording protects from eviction.
constexpr size_t kSlowestSteps = 5;

std::optional<Schedule> parse_schedule(std::string_view text);
// Parses a duration such as "30s", "1.5m", "200ms" or "2h".
std::optional<Nanos> parse_duration(std::string_view text);

enum class StepAction { kWait, kWarmUp, kRecord, kDone };
// Applies only to the step-based schedules: kSteps, and kAuto after its first window.
StepAction action_at(const Schedule& schedule, int64_t step);

class RankSet {
 public:
  static std::optional<RankSet> parse(std::string_view text);
  [[nodiscard]] bool contains(int rank) const;
  [[nodiscard]] bool is_all() const { return ranges_.empty(); }

 private:
  std::vector<std::pair<int, int>> ranges_;  // inclusive; an empty list means all ranks
};

}  // namespace torchprof
