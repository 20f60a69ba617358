// The time of every step, and the figures of a typical one. Start-up and warm-up steps stay out of those.
#pragma once

#include <map>

#include "report/analyse/host/step_kinds.h"

namespace torchprof {

struct StepRow {
  int64_t index = 0;
  std::optional<Nanos> length;
  std::optional<Nanos> gap_before;
  std::optional<Nanos> on_cpu;
  bool recorded = false;
  bool warmup = false;
  uint32_t kind = 0;                             // its position among the loop's
  std::optional<std::vector<StepRange>> ranges;  // longest first
};

struct WindowRow {
  std::optional<int64_t> first_step;  // of those wholly inside
  std::optional<int64_t> last_step;
  Nanos length{};
};

// Steps that run the same things, such as those of training and those of validation.
struct StepKind {
  std::string name;
  int64_t steps = 0;  // recorded or not, without warm-up ones
  std::optional<Nanos> median;
  std::optional<Nanos> p90;
  IntervalSet typical;  // as in LoopFigures
  int64_t typical_steps = 0;
};

// Its figures of a step are those of the first kind.
struct LoopFigures {
  std::string source;
  std::string marker;
  std::string explanation;  // a sentence
  int64_t steps = 0;
  int64_t warmup_steps = 0;
  int64_t recorded_steps = 0;
  std::optional<Nanos> startup;
  Nanos between_steps{};
  // Of all steps but warm-up ones, recorded or not.
  std::optional<Nanos> median;
  std::optional<Nanos> p90;
  std::optional<Nanos> p99;
  std::optional<Nanos> longest;
  std::optional<int64_t> slowest_step;
  // Means over those of them whose CPU time is known.
  std::optional<Nanos> on_cpu;
  std::optional<Nanos> waiting;
  // The steps that per-step figures are means of: the recorded ones, less warm-up ones if that leaves any.
  IntervalSet typical;
  int64_t typical_steps = 0;
  Nanos in_operators{};  // over those, on each step's own thread
  Nanos outside_operators{};
  std::map<NameIndex, std::string> range_names;
  std::vector<StepKind> kinds;  // never empty; the one that takes most time comes first
  // Recorded steps, for the timeline: the typical one of middling length, and the slowest that is not
  // warm-up.
  std::optional<Step> shown_step;
  std::optional<Step> slowest_recorded_step;

  [[nodiscard]] std::optional<Nanos> per_step(Nanos total) const {
    return typical_steps > 0 ? std::optional(total / typical_steps) : std::nullopt;
  }
};

// One for each of the profile's steps.
std::vector<StepRow> list_steps(const Profile& profile, const StepGroups& groups);
std::vector<WindowRow> list_windows(const Profile& profile);
std::optional<LoopFigures> describe_loop(const Profile& profile, const StepGroups& groups,
                                         const std::vector<StepRow>& rows);

// About `most` steps with the same outline: of each stretch, the slowest, a middling one and a recorded one.
std::vector<StepRow> thin_steps(const std::vector<StepRow>& rows, size_t most);

// By nearest rank; the median of an even number is the mean of the middle two. `sorted` must not be empty.
Nanos percentile(const std::vector<Nanos>& sorted, size_t percent);
inline Nanos median(std::vector<Nanos> values) {
  std::ranges::sort(values);
  return percentile(values, 50);
}

}  // namespace torchprof
