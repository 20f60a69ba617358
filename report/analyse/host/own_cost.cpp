#include "report/analyse/host/own_cost.h"

namespace torchprof {
namespace {

// From `scripts/benchmark overhead`. They include what PyTorch does for any observer.
constexpr Nanos kPerSpan(280);
constexpr Nanos kPerInput(90);
constexpr Nanos kPerStack(280);
constexpr Nanos kPerMemoryEvent(330);
constexpr size_t kMinTimedSteps = 5;

Nanos price_of(const Span& span, const Profile& profile) {
  const int64_t inputs = span.inputs != InputsIndex::kNone ? std::ssize(profile.inputs[span.inputs]) : 0;
  return kPerSpan + inputs * kPerInput + (span.stack != StackIndex::kNone ? kPerStack : Nanos());
}

std::optional<Nanos> measure(const LoopFigures& loop, const std::vector<StepRow>& steps) {
  std::vector<Nanos> timed;
  for (const StepRow& row : steps) {
    if (row.length && !row.recorded && !row.warmup && row.kind == 0) timed.push_back(*row.length);
  }
  if (timed.size() < kMinTimedSteps || !loop.shown_step) return std::nullopt;
  std::ranges::sort(timed);
  return std::max(loop.shown_step->length() - percentile(timed, 50), Nanos());
}

}  // namespace

OwnCost estimate_own_cost(const Profile& profile, const std::optional<LoopFigures>& loop,
                          const std::vector<StepRow>& steps) {
  OwnCost cost;
  Nanos in_steps{};
  const auto add = [&](Nanos time, Nanos price) {
    cost.estimated += price;
    if (loop && begins_in(loop->typical, {time, time})) in_steps += price;
  };
  for (const Track& track : profile.main().tracks) {
    for (const Span& span : track.spans) add(span.start, price_of(span, profile));
  }
  for (const auto& [device, memory] : profile.main().memory) {
    for (const MemoryEvent& event : memory.events) add(event.time, kPerMemoryEvent);
  }
  if (!loop) return cost;
  cost.estimated_per_step = loop->per_step(in_steps);
  cost.measured_per_step = measure(*loop, steps);
  return cost;
}

}  // namespace torchprof
