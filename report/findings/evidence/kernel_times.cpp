#include "report/findings/evidence/kernel_times.h"

#include <algorithm>

#include "report/analyse/roof/roof.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr int32_t kFirstWithTensorCores = 7;
constexpr int32_t kFirstWithBfloat16 = 8;
constexpr int32_t kFirstWithTma = 9;
// These GPUs have compute capability 7.5 but no tensor cores.
constexpr auto kGpusWithoutTensorCores = std::to_array<std::string_view>(
    {"GTX", " MX", " T400", " T500", " T550", " T600", " T1000", " T1200", " T2000"});
// Padding a smaller size changes the model too much to advise.
constexpr int64_t kMinPaddedSize = 64;
constexpr double kShareOfBandwidth = 0.85;
// A call that reaches less of its roof is too small or too odd for its device, and will stay so.
constexpr double kMinHealthyShare = 0.35;
constexpr double kShareOfProductRateInConvolutions = 0.7;

double share_of_peak(const Scenario& scenario, const DeviceCall& call, Precision precision) {
  const double share =
      precision == Precision::kTf32 ? scenario.pick(0.35, 0.5, 0.75) : scenario.pick(0.5, 0.7, 0.85);
  return call.kind == WorkKind::kProduct ? share : share * kShareOfProductRateInConvolutions;
}

// A misaligned product runs on kernels from before Hopper, which load one element at a time.
double misaligned_rate(const Peaks& peaks) {
  return peaks.rate(Precision::k16Bit) * (peaks.generation >= kFirstWithTma ? 0.125 : 0.3);
}

}  // namespace

std::optional<int64_t> misaligned_size(const Profile& profile, const DeviceCall& call, Precision precision) {
  if (call.kind != WorkKind::kProduct || call.flops == 0 ||
      (precision != Precision::k16Bit && precision != Precision::kTf32))
    return std::nullopt;
  std::vector<const TensorShape*> operands = tensors_of(profile, call);
  std::erase_if(operands, [](const TensorShape* tensor) { return tensor->sizes.size() < 2; });
  if (operands.size() < 2) return std::nullopt;
  std::vector<int64_t> rows = {operands.back()->sizes.back()};  // the result's
  for (const TensorShape* operand : std::span(operands).last(2)) {
    const size_t last = operand->sizes.size() - 1;
    const bool is_transposed =
        operand->strides.size() == operand->sizes.size() && operand->strides[last] != 1;
    rows.push_back(operand->sizes[is_transposed ? last - 1 : last]);
  }
  const int64_t multiple = precision == Precision::k16Bit ? 8 : 4;
  std::erase_if(rows, [&](int64_t size) { return size % multiple == 0 || size < kMinPaddedSize; });
  return rows.empty() ? std::nullopt : std::optional(std::ranges::max(rows));
}

void run_on_tensor_cores(const Scenario& scenario, EditedCall& call, Precision precision) {
  const DeviceCall& recorded = *call.recorded;
  const Peaks& peaks = *recorded.peaks;
  const Profile& profile = scenario.replay().profile();
  const Precision before = std::exchange(call.precision, precision);
  if (precision == Precision::k16Bit && before != precision) call.bytes /= 2;
  if (recorded.performed_flops == 0 || peaks.rate(precision) == 0 || peaks.rate(recorded.precision) == 0) {
    call.time = scaled(call.time, before == Precision::kFloat32 ? scenario.pick(0.75, 0.5, 0.25)
                                                                : scenario.pick(0.9, 0.67, 0.5));
    return;
  }
  const auto to_move = [&](double bytes) { return peaks.bytes > 0 ? bytes / peaks.bytes : 0; };
  const double reached =
      std::max(recorded.performed_flops / peaks.rate(recorded.precision), to_move(recorded.bytes)) /
      static_cast<double>(std::max<int64_t>(recorded.time.count(), 1));
  const bool was_misaligned = misaligned_size(profile, recorded, recorded.precision).has_value();
  const double health = std::min(reached / (was_misaligned ? kMinHealthyShare / 4 : kMinHealthyShare), 1.0);
  double rate = peaks.rate(precision) * share_of_peak(scenario, recorded, precision);
  if (!call.is_padded && misaligned_size(profile, recorded, precision))
    rate = std::min(rate, misaligned_rate(peaks) * scenario.pick(0.75, 1, 1.5));
  const double time =
      std::max(recorded.performed_flops / rate, to_move(call.bytes) / kShareOfBandwidth) / health;
  call.time = std::min<Nanos>(call.time, std::max<Nanos>(scaled(Nanos(1), time), kShortestKernel));
}

bool has_tensor_cores(const RuleContext& context, const DeviceCall& call) {
  const DeviceProperties* device = context.profile.main().gpu.find_device(call.first().event->device);
  return device != nullptr && call.peaks->generation >= kFirstWithTensorCores &&
         !contains_any(device->name, kGpusWithoutTensorCores);
}

std::string autocast_advice(const DeviceCall& call) {
  return call.peaks->generation >= kFirstWithBfloat16 || call.peaks->generation == 0
             ? "torch.autocast(\"cuda\", torch.bfloat16)"
             : "torch.autocast(\"cuda\", torch.float16), with a GradScaler for training";
}

}  // namespace torchprof
