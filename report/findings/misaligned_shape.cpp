// Finds matrix products with a size that keeps them off the fast tensor-core kernels.
#include <algorithm>

#include "report/analyse/roof/roof.h"
#include "report/findings/evidence/kernel_times.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"
#include "report/model/kernel_names.h"

namespace torchprof::rules::misaligned_shape {
namespace {

constexpr double kMinShare = 0.05;
constexpr int64_t kPadding = 64;
// A product that reaches this much of its roof has found a fast kernel anyway.
constexpr double kMaxRoofShare = 0.45;

std::optional<double> roof_share_of(const DeviceCall& call) {
  const std::optional<LeastTime> least = least_time(call);
  return least && call.time > Nanos() ? std::optional(least->nanos() / static_cast<double>(call.time.count()))
                                      : std::nullopt;
}

Finding describe(const RuleContext& context, int64_t size, const CallIndices& calls) {
  const Profile& profile = context.profile;
  Finding finding;
  // A float32 product gains only once another fix has moved it to the tensor cores.
  const Edit fix = [calls](Scenario& scenario) {
    for (const size_t i : calls) {
      EditedCall& call = scenario.calls()[i];
      call.is_padded = true;
      if (misaligned_size(scenario.replay().profile(), *call.recorded, call.precision))
        run_on_tensor_cores(scenario, call, call.precision);
    }
  };
  predict(context, fix, kMinShare, finding);
  const DeviceCall& call = point_at_line(context, calls, finding);
  finding.title =
      fmt::format("Matrix products with a size of {} take {}, because that size is no multiple of 8.", size,
                  context.readable_part(time_per_step(context, calls)));
  const Span& span = *operator_of(profile, call);
  add_evidence(finding, "{}{} on {} reaches {:.0f}% of its roof, with the kernel {}.",
               readable_name(profile.names[span.name].text), places::at(finding.line),
               readable_name(describe_inputs(profile.inputs[span.inputs]), 120),
               100 * roof_share_of(call).value_or(0),
               readable_name(short_kernel_name(profile.names[call.work.back()->event->name].text)));
  const ModuleIndex module = call.maker ? call.maker->origin().module : ModuleIndex::kNone;
  finding.fix = fmt::format(
      "Pad the size {} to {}{}. Ignore or mask the added entries; otherwise they change the results.", size,
      (size / kPadding + 1) * kPadding,
      module != ModuleIndex::kNone ? " in " + readable_name(profile.stacks[module].full_path()) : "");
  return finding;
}

}  // namespace

Findings find(const RuleContext& context) {
  constexpr size_t kMaxSizes = 2;
  std::map<int64_t, CallIndices> by_size;
  for (const size_t i : calls_that(context, [](const DeviceCall& call) {
         return call.kind == WorkKind::kProduct && call.precision <= Precision::k16Bit;
       })) {
    const DeviceCall& call = *context.replay.calls()[i];
    const std::optional<double> share = roof_share_of(call);
    if (!share || call.precision == Precision::kFloat64 ||
        (call.precision == Precision::k16Bit && share > kMaxRoofShare))
      continue;
    if (const std::optional<int64_t> size = misaligned_size(context.profile, call, Precision::k16Bit))
      by_size[*size].push_back(i);
  }
  std::vector<std::pair<int64_t, CallIndices>> sizes(by_size.begin(), by_size.end());
  keep_largest(sizes, kMaxSizes, [&](const auto& entry) { return time_per_step(context, entry.second); });
  return transformed(sizes, [&](const auto& entry) { return describe(context, entry.first, entry.second); });
}

}  // namespace torchprof::rules::misaligned_shape
