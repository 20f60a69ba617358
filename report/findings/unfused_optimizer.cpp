// Finds an optimizer that updates its parameters with many elementwise kernels, where it could use a few.
#include <algorithm>

#include "collector/recording/markers.h"
#include "report/findings/evidence/kernel_times.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::unfused_optimizer {
namespace {

constexpr double kMinShare = 0.05;
constexpr std::string_view kRangePrefix = "Optimizer.step#";

struct KnownOptimizer {
  std::string_view name;
  bool has_fused = false;  // on a GPU; the others have foreach
  double bytes_share = 1;  // what one fused pass moves, over what the separate passes do
};

constexpr auto kOptimizers = std::to_array<KnownOptimizer>({{"Adam", true, 0.35},
                                                            {"AdamW", true, 0.35},
                                                            {"SGD", true, 0.6},
                                                            {"Adadelta"},
                                                            {"Adagrad"},
                                                            {"Adamax"},
                                                            {"ASGD"},
                                                            {"NAdam"},
                                                            {"RAdam"},
                                                            {"RMSprop"},
                                                            {"Rprop"}});

struct OptimizerSteps {
  const KnownOptimizer* known = nullptr;
  std::vector<Interval> time;
  bool has_foreach = false;
  bool has_fused = false;
};

// Returns the optimizer that the host spends the most time in.
OptimizerSteps find_steps(const RuleContext& context) {
  const Names& names = context.profile.names;
  const ProcessAttribution& source = context.replay.source();
  NameCache known_names(names, known_name_of);
  std::map<NameIndex, OptimizerSteps> by_name;
  for (const uint32_t track : source.tracks_working_for(context.replay.steps().tid)) {
    const std::vector<Span>& spans = source.process().tracks[track].spans;
    for (uint32_t i = 0; i < spans.size(); ++i) {
      if (known_names[spans[i].name] != KnownName::kOptimizer ||
          !begins_in(context.replay.steps().time, spans[i]))
        continue;
      const auto* known = std::ranges::find(
          kOptimizers, names[spans[i].name].text,
          [](const KnownOptimizer& each) { return fmt::format("{}{}.step", kRangePrefix, each.name); });
      if (known == kOptimizers.end()) continue;
      OptimizerSteps& steps = by_name[spans[i].name];
      for (uint32_t inner = i + 1; inner < spans.size() && spans[inner].start < spans[i].end; ++inner) {
        const std::string& name = names[spans[inner].name].text;
        steps.has_foreach |= name.starts_with("aten::_foreach_");
        steps.has_fused |= name.starts_with("aten::_fused_") || name.starts_with("triton_") ||
                           name.starts_with("Torch-Compiled");
      }
      steps.known = known;
      steps.time.push_back(update_within(source, spans[i]));
    }
  }
  if (by_name.empty()) return {};
  return std::ranges::max(values_of(by_name), {},
                          [](const OptimizerSteps& steps) { return sum_of(steps.time, &Interval::length); });
}

}  // namespace

Findings find(const RuleContext& context) {
  if (!context.replay.graph().has_device_work) return {};
  const OptimizerSteps steps = find_steps(context);
  if (steps.known == nullptr || steps.has_fused || (steps.has_foreach && !steps.known->has_fused)) return {};
  const IntervalSet time = unite(steps.time);
  const CallIndices calls = calls_that(context, [&](const DeviceCall& call) {
    return call.kind == WorkKind::kOptimizer && begins_in(time, {call.first().launched()});
  });
  if (calls.empty()) return {};

  Finding finding;
  const Edit fix = [=, known = steps.known, has_foreach = steps.has_foreach](Scenario& scenario) {
    // What remains on the host is the loop that collects the parameters.
    const double kept =
        has_foreach || !known->has_fused ? scenario.pick(0.6, 0.3, 0.2) : scenario.pick(0.2, 0.1, 0.05);
    scenario.scale_host(time, kept);
    Nanos total{};
    for (const size_t i : calls) {
      EditedCall& call = scenario.calls()[i];
      total += std::exchange(call.time, {});
      const bool is_last =
          i == calls.back() || scenario.calls()[i + 1].recorded->kind != WorkKind::kOptimizer;
      if (is_last)
        call.time =
            scaled(std::exchange(total, {}), std::min(known->bytes_share * scenario.pick(1.5, 1, 0.8), 1.0));
    }
  };
  predict(context, fix, kMinShare, finding);
  point_at_line(context, calls, finding);
  finding.title =
      fmt::format("{} updates the parameters with {} a step, which costs {}.", steps.known->name,
                  counted(count_per_step(context, calls.size()), "kernel"), readable_gain(context, finding));
  add_evidence(finding,
               "The kernels take {}, and the host takes {} to launch them while it is being recorded.",
               readable_time(time_per_step(context, calls)),
               readable_time(context.replay.per_step(total_length(time))));
  finding.fix =
      fmt::format("Create the optimizer with {}(..., {}=True){}. The results differ by rounding.",
                  steps.known->name, steps.known->has_fused ? "fused" : "foreach",
                  steps.known->has_fused && !steps.has_foreach ? ", and drop any foreach=False" : "");
  return {finding};
}

}  // namespace torchprof::rules::unfused_optimizer
