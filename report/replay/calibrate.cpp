#include "report/replay/calibrate.h"

#include <algorithm>

#include "report/io/readable.h"
#include "report/replay/simulate.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

// The profiler slows each call, and not a long computation or wait. Only this much of a host task can be its
// cost.
constexpr Nanos kMaxSlowedTime = 50us;
// What is left of that time without CUPTI. A GPU-bound step does not show it, and then the usual share
// serves.
constexpr double kUsualHostShare = 0.6;
constexpr double kLeastHostShare = 0.2;
constexpr double kTolerance = 0.02;
// A larger difference between the replay and the mean step is a stall, and not noise.
constexpr double kMaxNoise = 0.1;
constexpr int kBisections = 6;
// A loop that waits this much for workers goes at their pace.
constexpr double kMinSaturatedShare = 0.25;

class Calibrator {
 public:
  Calibrator(const CalibrationInput& input, const BuiltGraph& built)
      : input_(input), built_(built), graph_(built.graph), timing_(built.timing) {}

  Timing for_steps(const LoopFigures& loop) {
    const OwnCost* own = input_.own_cost;
    target_ = loop.mean().value_or(Nanos()) + input_.steps.gap -
              (own != nullptr ? own->in_mean.value_or(Nanos()) : Nanos());
    fit_fetches(loop);
    if (own != nullptr) remove_own_cost(*own);
    if (error() > kMaxNoise) shrink_host();
    const Nanos replayed = step_time(graph_, timing_);
    if (replayed > Nanos() && share_of(replayed, target_) >= 1 - kMaxNoise)
      timing_.scale = share_of(target_, replayed);
    timing_.stall = target_ - step_time(graph_, timing_);
    timing_.least_step = scaled(target_, input_.gpu_busy.value_or(0));
    if (are_workers_saturated()) timing_.data_period = target_;
    return std::move(timing_);
  }

  // Samples cover the whole run, so what they find may lie outside the windows.
  Timing without_steps() {
    if (input_.own_cost != nullptr && graph_.has_device_work) scale_calls(Timing(timing_), kUsualHostShare);
    timing_.stall = std::max(total_length(input_.phases.loop()) - input_.steps.recorded_step, Nanos());
    timing_.least_step = scaled(step_time(graph_, timing_), input_.gpu_busy.value_or(0));
    return std::move(timing_);
  }

 private:
  [[nodiscard]] double error() const { return share_of(step_time(graph_, timing_), target_) - 1; }

  [[nodiscard]] std::vector<Nanos*> fetches() {
    std::vector<Nanos*> lengths;
    for (size_t i = 0; i < graph_.tasks.size(); ++i) {
      if (graph_.tasks[i].kind == TaskKind::kFetch) lengths.push_back(&timing_.tasks[i].length);
    }
    return lengths;
  }
  static Nanos total_of(const std::vector<Nanos*>& lengths) {
    return sum_of(lengths, [](const Nanos* length) { return *length; });
  }

  // Fetches are timed in every step, and a window of a few steps can miss the slow ones.
  void fit_fetches(const LoopFigures& loop) {
    std::vector<Nanos> usual;
    for (const StepRow& row : input_.rows) {
      if (loop.is_headline(row) && row.ranges) usual.push_back(fetches_in(input_.profile.names, row).total);
    }
    const Nanos recorded = sum_of(
        input_.steps.rows, [&](const StepRow* row) { return fetches_in(input_.profile.names, *row).total; });
    if (usual.empty() || recorded <= Nanos()) return;
    const double factor = share_of(scaled(mean(usual), graph_.steps), recorded);
    for (Nanos* length : fetches()) *length = scaled(*length, factor);
  }

  [[nodiscard]] bool is_slowed(size_t task) const {
    const TaskKind kind = graph_.tasks[task].kind;
    return graph_.tasks[task].on_host() && kind != TaskKind::kFetch && kind != TaskKind::kHostCommunication &&
           kind != TaskKind::kAllocation;
  }

  // Tracing slows the launch of a CUDA graph for each of its nodes.
  [[nodiscard]] Nanos slowed_time(size_t task, Nanos length) const {
    const PlacedCall* placed = built_.sources[task].call;
    if (!is_slowed(task)) return {};
    return placed != nullptr && placed->call->effect == CallEffect::kGraphLaunch
               ? length
               : std::min(length, kMaxSlowedTime);
  }

  void scale_calls(const Timing& recorded, double share) {
    for (size_t i = 0; i < graph_.tasks.size(); ++i) {
      const Nanos length = recorded.tasks[i].length;
      timing_.tasks[i].length = length - scaled(slowed_time(i, length), 1 - share);
    }
  }

  // Leaves the timing at the value between `low` and `high` whose replay is closest to the target.
  void bisect(double low, double high, auto apply) {
    for (int i = 0; i < kBisections; ++i) {
      const double middle = (low + high) / 2;
      apply(middle);
      (error() > 0 ? high : low) = middle;
    }
    apply((low + high) / 2);
  }

  void remove_own_cost(const OwnCost& own) {
    if (!graph_.has_device_work) {
      Nanos slowed{};
      for (size_t i = 0; i < graph_.tasks.size(); ++i) slowed += slowed_time(i, timing_.tasks[i].length);
      const double share = share_of(scaled(own.estimated_per_step.value_or(Nanos()), graph_.steps), slowed);
      return scale_calls(Timing(timing_), std::max(1 - share, kLeastHostShare));
    }
    const Timing recorded = timing_;
    const auto apply = [&](double share) { scale_calls(recorded, share); };
    apply(kUsualHostShare);
    const double usual_error = error();
    timing_.host_is_assumed = std::abs(usual_error) <= kTolerance;
    if (timing_.host_is_assumed) return;
    // If the host's speed cannot explain the difference, something else does.
    apply(usual_error > 0 ? kLeastHostShare : 1);
    const double extreme_error = error();
    if (std::abs(extreme_error - usual_error) < kTolerance || extreme_error < -kMaxNoise)
      return apply(kUsualHostShare);
    usual_error > 0 ? bisect(kLeastHostShare, kUsualHostShare, apply) : bisect(kUsualHostShare, 1, apply);
  }

  // The recorded steps have more than their share of some stall on the host.
  void shrink_host() {
    if (!graph_.has_device_work) return;
    const Timing recorded = timing_;
    bisect(0, 1, [&](double share) {
      for (size_t i = 0; i < graph_.tasks.size(); ++i) {
        const Nanos length = recorded.tasks[i].length;
        if (graph_.tasks[i].on_host() && length > kMaxSlowedTime)
          timing_.tasks[i].length = kMaxSlowedTime + scaled(length - kMaxSlowedTime, share);
      }
    });
  }

  // A loop that makes or unpacks its batches itself, or that waits for workers to start, does not go at their
  // pace.
  bool are_workers_saturated() {
    if (share_of(scaled(total_of(fetches()), 1 / graph_.steps), target_) < kMinSaturatedShare) return false;
    const Process& process = input_.profile.main();
    Nanos waited{};
    Nanos computed{};
    for (size_t i = 0; i < graph_.tasks.size(); ++i) {
      const std::optional<SpanPlace>& place = built_.sources[i].place;
      if (graph_.tasks[i].kind != TaskKind::kFetch || !place) continue;
      const Span& fetch = process.span(*place);
      const auto on_cpu = process.cpu_times.find({input_.steps.tid, fetch.start});
      if (input_.profile.names[fetch.name].text.find("MultiProcessing") == std::string::npos) return false;
      waited += fetch.length();
      computed += on_cpu != process.cpu_times.end() ? on_cpu->second : Nanos();
    }
    const RunPhases& phases = input_.phases;
    return 2 * computed < waited && phases.time_in(phases.loop(), [&](const Sample& sample) {
      return phases.roles()[sample].starts_workers;
    }) == Nanos();
  }

  const CalibrationInput& input_;
  const BuiltGraph& built_;
  const Graph& graph_;
  Timing timing_;
  Nanos target_{};
};

}  // namespace

Timing calibrate(const CalibrationInput& input, const BuiltGraph& built) {
  Calibrator calibrator(input, built);
  return input.loop && input.steps.has_steps ? calibrator.for_steps(*input.loop) : calibrator.without_steps();
}

}  // namespace torchprof
