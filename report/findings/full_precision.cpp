// Finds a model that runs in float32 or TF32, where autocast would run it in 16 bits.
#include <algorithm>

#include "report/findings/evidence/kernel_times.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::full_precision {
namespace {

constexpr double kMinShare = 0.05;
constexpr std::chrono::microseconds kMinKernelTime(20);
// Autocast keeps softmax and the norms in float32. It casts their input up, and the next product casts their
// result down. Each cast moves 1.5 times the float32 tensor's size, and is slower than a plain copy.
constexpr double kCastBytesPerTensor = 1.5;
constexpr double kShareOfBandwidthInPasses = 0.85;

bool is_wide(Precision precision) {
  return precision == Precision::kFloat32 || precision == Precision::kTf32;
}

// Some tensors stay in float32, such as a transformer's residual stream.
void halve_bytes(const Scenario& scenario, EditedCall& call) {
  const Nanos moving =
      call.bytes > 0
          ? std::min(call.time, time_to_move(*call.recorded, call.bytes, kShareOfBandwidthInPasses))
          : call.time;
  call.time -= scaled(moving, scenario.pick(0.25, 0.5, 0.5));
  call.bytes /= 2;
}

void add_casts(const Scenario& scenario, EditedCall& call, int casts) {
  const double tensor = call.bytes / (is_backward(*call.recorded) ? 3 : 2);
  call.time +=
      time_to_move(*call.recorded, casts * kCastBytesPerTensor * tensor, scenario.pick(0.45, 0.6, 0.85));
}

void apply_autocast(Scenario& scenario) {
  for (EditedCall& call : scenario.calls()) {
    const DeviceCall& recorded = *call.recorded;
    if (recorded.multiplies() && is_wide(call.precision))
      run_on_tensor_cores(scenario, call, Precision::k16Bit);
    if (recorded.kind != WorkKind::kElementwise && recorded.kind != WorkKind::kLayout) continue;
    const std::vector<const TensorShape*> tensors = tensors_of(scenario.replay().profile(), recorded);
    if (tensors.empty() || tensors.front()->dtype != "float" || recorded.peaks->bytes == 0) continue;
    if (recorded.pass == PassKind::kSoftmax || recorded.pass == PassKind::kNorm) {
      add_casts(scenario, call, recorded.pass == PassKind::kSoftmax ? 2 : 1);
    } else if (recorded.pass == PassKind::kBatchNorm) {
      // In bfloat16, PyTorch's own batch norm replaces cuDNN's. It is slower unless the channels are last.
      if (is_channels_first(*tensors.front())) call.time = scaled(call.time, scenario.pick(1.5, 1.3, 0.8));
    } else if (recorded.pass != PassKind::kLogSoftmax && recorded.pass != PassKind::kReduction) {
      halve_bytes(scenario, call);
    }
  }
}

}  // namespace

Findings find(const RuleContext& context) {
  const CallIndices wide = calls_that(context, [&](const DeviceCall& call) {
    return call.multiplies() && is_wide(call.precision) && call.time >= kMinKernelTime &&
           (has_tensor_cores(context, call) ||
            (call.peaks->generation == 0 && call.peaks->rate(Precision::k16Bit) > 0));
  });
  const Nanos time = time_per_step(context, wide);
  // A model that mostly runs in 16 bits keeps the rest in float32 on purpose.
  const Nanos narrow = time_per_step(context, calls_that(context, [](const DeviceCall& call) {
                                       return call.multiplies() && call.precision >= Precision::k16Bit &&
                                              call.precision != Precision::kUnknown;
                                     }));
  if (wide.empty() || narrow > time) return {};

  Finding finding;
  predict(context, apply_autocast, kMinShare, finding);
  const DeviceCall& call = point_at_line(context, wide, finding);
  // Without TF32, tensor-cores-unused gives the same advice.
  if (call.peaks->generation > 0 && call.peaks->rate(Precision::kTf32) == 0)
    std::tie(finding.is_minor, finding.min_share) = std::pair(true, 2);
  point_at_model(context, call, finding);
  finding.title =
      fmt::format("The model's matrix work runs in {} for {}, and could run in 16 bits.",
                  call.precision == Precision::kTf32 ? "TF32" : "float32", context.readable_part(time));
  if (const double rate = call.peaks->rate(call.precision); rate > 0)
    add_evidence(finding,
                 "The GPU's peak is {:.0f} TFLOP/s in this precision, and {:.0f} TFLOP/s in 16 bits.",
                 rate / 1000, call.peaks->rate(Precision::k16Bit) / 1000);
  add_evidence(finding,
               "The estimate also halves the bytes of elementwise operators, and adds autocast's casts.");
  finding.fix = fmt::format(
      "Run the forward pass and the loss under {}. This lowers the precision, so check the results.",
      autocast_advice(call));
  return {finding};
}

}  // namespace torchprof::rules::full_precision
