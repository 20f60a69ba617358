// Finds float32 matrix products and convolutions that do not use the GPU's tensor cores.
#include <algorithm>

#include "report/findings/evidence/kernel_times.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"
#include "report/model/kernel_names.h"

namespace torchprof::rules::tensor_cores_unused {
namespace {

constexpr double kMinShare = 0.05;
// This much float32 work is reported even if the host is the bottleneck, because it would be the next one.
constexpr double kLargeShare = 0.3;
// A shorter kernel is bound by its latency.
constexpr std::chrono::microseconds kMinKernelTime(20);
constexpr int32_t kFirstWithTf32 = 8;

bool has_tf32(const DeviceCall& call) { return call.peaks->generation >= kFirstWithTf32; }

}  // namespace

Findings find(const RuleContext& context) {
  const Names& names = context.profile.names;
  NameCache is_float32(names, is_float32_kernel);
  std::map<NameIndex, Nanos> by_kernel;
  const CallIndices found = calls_that(context, [&](const DeviceCall& call) {
    if (call.precision != Precision::kFloat32 || call.time < kMinKernelTime ||
        !has_tensor_cores(context, call))
      return false;
    const auto kernel = std::ranges::find_if(
        call.work, [&](const PlacedEvent* work) { return is_float32[work->event->name]; });
    if (kernel != call.work.end()) by_kernel[(*kernel)->event->name] += (*kernel)->event->length();
    return kernel != call.work.end();
  });
  if (found.empty()) return {};

  Finding finding;
  const Edit fix = [found](Scenario& scenario) {
    for (const size_t i : found) {
      EditedCall& call = scenario.calls()[i];
      run_on_tensor_cores(scenario, call, has_tf32(*call.recorded) ? Precision::kTf32 : Precision::k16Bit);
    }
  };
  predict(context, fix, kMinShare, finding);
  const Nanos time = time_per_step(context, found);
  if (finding.is_minor && share_of(time, context.one_step()) >= kLargeShare) {
    finding.is_minor = false;
    add_evidence(finding,
                 "The host limits the step, so faster kernels gain little until the host is faster too.");
  }
  const DeviceCall& call = point_at_line(context, found, finding);
  const DeviceProperties& device = *context.profile.main().gpu.find_device(call.first().event->device);
  const auto [kernel, kernel_time] = largest_entry(by_kernel);
  finding.title =
      fmt::format("Float32 matrix work runs without tensor cores for {}.", context.readable_part(time));
  add_evidence(finding, "The {} has tensor cores for {} (compute capability {}.{}).",
               device.name.empty() ? "GPU" : readable_name(device.name),
               has_tf32(call) ? "TF32, bfloat16 and float16" : "float16", device.compute_major,
               device.compute_minor);
  add_evidence(finding, "The float32 kernel with the most time is {}, at {}.",
               readable_name(short_kernel_name(names[kernel].text)),
               readable_time(context.replay.per_step(kernel_time)));
  if (finding.line)
    add_evidence(finding, "The code{} launches the largest part of this work.", places::at(finding.line));
  if (call.flops == 0)
    add_evidence(finding,
                 "The sizes were not recorded, so the estimate takes these kernels to run twice as fast.");
  finding.fix = (has_tf32(call) ? "Allow TF32 with torch.set_float32_matmul_precision(\"high\") and "
                                  "torch.backends.cudnn.allow_tf32 = True."
                                : "Use " + autocast_advice(call) + ".") +
                std::string(" This lowers the precision, so check the results.");
  return {finding};
}

}  // namespace torchprof::rules::tensor_cores_unused
