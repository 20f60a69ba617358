#include "report/analyse/host/own_cost.h"

#include <fmt/format.h>

#include "report/analyse/host/step_basis.h"
#include "report/attribute/gpu_steps.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

// Measured by `scripts/benchmark overhead`. The costs include PyTorch's own work for any observer.
constexpr Nanos kPerSpan(280);
constexpr Nanos kPerInput(90);
constexpr Nanos kPerStack(280);
constexpr Nanos kPerMemoryEvent(330);
// Measured on an H200's host with CUPTI 13.0, against a process that never touched CUPTI.
constexpr Nanos kPerTracedLaunch(7000);
constexpr Nanos kPerTracedGraphNode(2000);
constexpr std::chrono::microseconds kMinBacklog(500);

Nanos overhead_of(const Span& span, const Profile& profile) {
  const int64_t inputs = span.inputs != InputsIndex::kNone ? std::ssize(profile.inputs[span.inputs]) : 0;
  return kPerSpan + inputs * kPerInput + (span.stack != StackIndex::kNone ? kPerStack : Nanos());
}

// How much longer the median step with overhead `more` is than the median step with overhead `less`.
std::optional<Nanos> measure(const std::vector<StepRow>& steps, Overhead more, Overhead less) {
  const std::vector<Nanos> slowed = lengths_with(steps, 0, more, more);
  const std::vector<Nanos> baseline = lengths_with(steps, 0, less, less);
  if (slowed.empty() || baseline.size() < kMinBasisSteps) return std::nullopt;
  // Among steps that vary this much, as when every other one stalls, the medians' difference is chance.
  if (2 * (percentile(baseline, 75) - percentile(baseline, 25)) > percentile(baseline, 50))
    return std::nullopt;
  return std::max(percentile(slowed, 50) - percentile(baseline, 50), Nanos());
}

// A slower launch costs nothing while the GPU still has a queue of earlier work. A graph's nodes always
// count, because tracing also slows them on the device.
Nanos estimate_tracing(const Profile& profile, const ProcessAttribution& source) {
  const int64_t steps = std::ssize(GpuSteps(profile, {}).covered());
  if (!profile.gpu_traced_from || steps == 0) return {};
  return sum_of(source.events(),
                [](const PlacedEvent& placed) {
                  if (!placed.is_work() || placed.launch == nullptr) return Nanos();
                  if (placed.event->graph != 0) return kPerTracedGraphNode;
                  return placed.event->start - placed.launch->call->end < kMinBacklog ? kPerTracedLaunch
                                                                                      : Nanos();
                }) /
         steps;
}

void add_step_costs(Nanos tracing_estimate, const LoopFigures& loop, const std::vector<StepRow>& steps,
                    Nanos gpu_idle, OwnCost& cost) {
  using enum Overhead;
  const Nanos estimated_tracing = std::min(tracing_estimate, gpu_idle);
  const Nanos tracing = measure(steps, kGpuTracing, kNone).value_or(estimated_tracing);
  cost.per_step = cost.measured_per_step = measure(steps, kRecording, kNone);
  cost.is_measured = cost.per_step.has_value();
  if (!cost.is_measured) {
    cost.measured_per_step = measure(steps, kRecording, kGpuTracing);
    if (const std::optional<Nanos> recording =
            cost.measured_per_step ? cost.measured_per_step : cost.estimated_per_step)
      cost.per_step = std::min(*recording + estimated_tracing, gpu_idle);
  }
  const StepKind& kind = loop.kinds.front();
  if (!kind.mean) return;
  Nanos total{};
  for (const StepRow& row : steps) {
    if (loop.is_headline(row) && row.overhead != kNone)
      total += row.overhead == kRecording ? cost.per_step.value_or(Nanos()) : tracing;
  }
  cost.in_mean = std::min(total / kind.basis_steps, *kind.mean);
}

std::string advice_on(const Profile& profile, const LoopFigures& loop, const OwnCost& cost) {
  constexpr double kNotableShare = 0.05;
  constexpr double kLargeShare = 0.2;
  constexpr int64_t kStepsForLateWindow = 17;
  const Nanos in_mean = cost.in_mean.value_or(Nanos());
  const Nanos clean = loop.mean().value_or(Nanos()) - in_mean;
  std::vector<std::string> sentences;
  if (share_of(in_mean, clean) >= kNotableShare) {
    sentences.push_back(
        fmt::format("To time steps without the profiler's cost, run with --schedule {}.",
                    loop.steps >= kStepsForLateWindow ? "wait=12,warmup=2,active=3" : "manual"));
  }
  if (const Nanos added = cost.per_step.value_or(Nanos());
      profile.gpu_traced_from && share_of(added, clean) >= kLargeShare) {
    sentences.push_back(
        fmt::format("Full GPU capture makes a recorded step about {} longer, and leaves later steps slower. "
                    "For a long run, use --cuda light.",
                    readable_share(added, clean)));
  }
  return fmt::format("{}", fmt::join(sentences, " "));
}

}  // namespace

OwnCost estimate_own_cost(const Profile& profile, const ProcessAttribution& source,
                          const std::optional<LoopFigures>& loop, const std::vector<StepRow>& steps,
                          std::optional<Nanos> gpu_idle) {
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
  add_step_costs(estimate_tracing(profile, source), *loop, steps, gpu_idle.value_or(Nanos::max()), cost);
  cost.advice = advice_on(profile, *loop, cost);
  return cost;
}

}  // namespace torchprof
