// Finds a debugging aid that was left on.
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"

namespace torchprof::rules::debug_mode {
namespace {

struct DebugVariable {
  std::string_view name;
  std::string_view effect;
  bool needs_gpu = false;
  bool needs_ranks = false;
};

// shim/process/recording_folder.cpp has the values for which each is recorded.
constexpr auto kVariables = std::to_array<DebugVariable>({
    {"CUDA_LAUNCH_BLOCKING", "makes the host wait for every kernel", true},
    {"PYTORCH_NO_CUDA_MEMORY_CACHING", "makes every tensor call cudaMalloc and cudaFree", true},
    {"TORCH_DISTRIBUTED_DEBUG", "adds a barrier and a check to every collective", false, true},
    {"TORCH_NCCL_NAN_CHECK", "scans the input of every collective", true, true},
    {"TRITON_INTERPRET", "runs Triton's kernels in Python", true},
});

// Anomaly detection tests each gradient with this operator, which also shows in a trace.
bool checks_gradients(const RuleContext& context) {
  const ProcessAttribution& source = context.attribution.front();
  const std::vector<Track>& tracks = source.process().tracks;
  NameCache is_check(context.profile.names,
                     [](std::string_view name) { return name == "aten::_is_any_true"; });
  int64_t checks = 0;
  for (uint32_t t = 0; t < tracks.size(); ++t) {
    for (uint32_t i = 0; i < tracks[t].spans.size(); ++i) {
      const Span& span = tracks[t].spans[i];
      if (is_check[span.name] && source.origin({t, i}).backward && begins_in(context.typical, span)) ++checks;
    }
  }
  return checks >= 2 * std::max<int64_t>(context.typical_steps, 1);
}

Findings find_anomaly_detection(const RuleContext& context) {
  const RunPhases& phases = context.phases;
  const Nanos switched_on = phases.time_in(phases.loop(), std::mem_fn(&Sample::anomaly_mode));
  if (switched_on * 2 <= context.rank.account.loop_time && !checks_gradients(context)) return {};
  Finding finding{
      .title = "Autograd's anomaly detection is on.",
      .evidence = {"Anomaly detection saves a traceback for each operator, and tests each gradient for NaN."},
      .fix =
          "Remove torch.autograd.set_detect_anomaly(True), detect_anomaly() or your trainer's detect_anomaly "
          "option."};
  const auto saves_traceback = [&](const Sample& sample) { return phases.roles()[sample].saves_traceback; };
  const HostDelay delay =
      delay_in_samples(context, phases.time_in(phases.loop(), saves_traceback), saves_traceback);
  if (delay.time >= kMinSampledCost)
    add_evidence(finding, "The tracebacks alone take {}.", set_loop_saving(context, delay, finding));
  return {finding};
}

}  // namespace

Findings find(const RuleContext& context) {
  Findings findings = find_anomaly_detection(context);
  for (const std::string& assignment : context.profile.debug_variables) {
    const auto* known =
        std::ranges::find(kVariables, assignment.substr(0, assignment.find('=')), &DebugVariable::name);
    if (known == kVariables.end() || (known->needs_gpu && !context.rank.has_gpu_data) ||
        (known->needs_ranks && context.profile.world_size.value_or(1) < 2))
      continue;
    findings.push_back({.title = fmt::format("{} is set.", readable_name(assignment)),
                        .evidence = {fmt::format("{} {}.", known->name, known->effect)},
                        .fix = fmt::format("Unset {} once you have finished debugging.", known->name)});
  }
  return findings;
}

}  // namespace torchprof::rules::debug_mode
