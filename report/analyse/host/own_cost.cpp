#include "report/analyse/host/own_cost.h"

namespace torchprof {
namespace {

// Measured by `scripts/benchmark overhead`. The costs include PyTorch's own work for any observer.
constexpr Nanos kPerSpan(280);
constexpr Nanos kPerInput(90);
constexpr Nanos kPerStack(280);
constexpr Nanos kPerMemoryEvent(330);
constexpr size_t kMinTimedSteps = 5;

Nanos overhead_of(const Span& span, const Profile& profile) {
  const int64_t inputs = span.inputs != InputsIndex::kNone ? std::ssize(profile.inputs[span.inputs]) : 0;
  return kPerSpan + inputs * kPerInput + (span.stack != StackIndex::kNone ? kPerStack : Nanos());
}

std::optional<Nanos> measure_step_overhead(const LoopFigures& loop, const std::vector<StepRow>& steps) {
  std::vector<Nanos> timed;
  for (const StepRow& row : steps) {
    if (row.length && !row.recorded && !row.warmup && row.kind == 0) timed.push_back(*row.length);
  }
  if (timed.size() < kMinTimedSteps || !loop.shown_step) return std::nullopt;
  return std::max(loop.shown_step->length() - median(std::move(timed)), Nanos());
}

}  // namespace

OwnCost estimate_own_cost(const Profile& profile, const std::optional<LoopFigures>& loop,
                          const std::vector<StepRow>& steps) {
  OwnCost cost;
  Nanos in_steps{};
  const auto add = [&](Nanos time, Nanos overhead) {
    cost.estimated += overhead;
    if (loop && begins_in(loop->typical, {time, time})) in_steps += overhead;
  };
  each_span(profile.main(), [&](const Span& span) { add(span.start, overhead_of(span, profile)); });
  for (const auto& [device, memory] : profile.main().memory) {
    for (const MemoryEvent& event : memory.events) add(event.time, kPerMemoryEvent);
  }
  if (!loop) return cost;
  cost.estimated_per_step = loop->per_step(in_steps);
  cost.measured_per_step = measure_step_overhead(*loop, steps);
  return cost;
}

}  // namespace torchprof
