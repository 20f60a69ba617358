// Finds convolutions whose kernels convert their tensors to channels-last and back in each call.
#include <algorithm>

#include "report/findings/evidence/kernel_times.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::layout_conversion {
namespace {

constexpr double kMinShare = 0.05;
// This share of the kernels' time is reported even if the host is the bottleneck.
constexpr double kLargeShareOfKernels = 0.05;

void put_channels_last(Scenario& scenario) {
  for (EditedCall& call : scenario.calls()) {
    const DeviceCall& recorded = *call.recorded;
    if (recorded.kind == WorkKind::kLayout) call.time = {};
    if (recorded.pass != PassKind::kBatchNorm || recorded.bytes == 0 || recorded.peaks->bytes == 0) continue;
    // Batch norm passes over its input twice. With the channels first, it also keeps few multiprocessors
    // busy.
    const TensorShape& input = *tensors_of(scenario.replay().profile(), recorded).front();
    if (is_channels_first(input))
      call.time = std::min(call.time, time_to_move(recorded, recorded.bytes, scenario.pick(0.15, 0.3, 0.5)));
  }
}

}  // namespace

Findings find(const RuleContext& context) {
  // A convolution of channels-last tensors may still convert a weight, or an input with three channels.
  const CallIndices conversions = calls_that(context, [&](const DeviceCall& call) {
    if (call.kind != WorkKind::kLayout) return false;
    const std::vector<const TensorShape*> tensors = tensors_of(context.profile, call);
    return tensors.empty() || is_channels_first(*tensors.front());
  });
  const Nanos time = time_per_step(context, conversions);
  const Nanos in_kernels = time_per_step(context, calls_that(context, [](const DeviceCall& call) {
                                           return call.first().event->kind == DeviceEventKind::kKernel;
                                         }));
  if (conversions.empty() || share_of(time, in_kernels) < kLargeShareOfKernels / 5) return {};

  Finding finding;
  predict(context, put_channels_last, kMinShare, finding);
  if (finding.is_minor && share_of(time, in_kernels) >= kLargeShareOfKernels && context.replay.has_steps()) {
    finding.is_minor = false;
    add_evidence(finding,
                 "The host limits the step, so faster kernels gain little until the host is faster too.");
  }
  point_at_model(context, point_at_line(context, conversions, finding), finding);
  finding.title = fmt::format("Convolutions convert their tensors between two layouts for {}.",
                              context.readable_part(time));
  add_evidence(finding, "{} only change the layout. They are {} of the kernels' time.",
               counted(count_per_step(context, conversions.size()), "kernel"),
               readable_share(time, in_kernels));
  const Nanos in_norms = time_per_step(context, calls_that(context, [](const DeviceCall& call) {
                                         return call.pass == PassKind::kBatchNorm && call.bytes > 0;
                                       }));
  if (in_norms > Nanos())
    add_evidence(finding, "Batch norm takes {}, and also has faster kernels for channels-last tensors.",
                 readable_time(in_norms));
  finding.fix =
      "Call model.to(memory_format=torch.channels_last) once, and convert each batch in the same way. The "
      "results differ by rounding.";
  return {finding};
}

}  // namespace torchprof::rules::layout_conversion
