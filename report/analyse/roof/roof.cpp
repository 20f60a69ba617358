#include "report/analyse/roof/roof.h"

#include <algorithm>
#include <unordered_map>

#include "report/analyse/flops/costed_calls.h"

namespace torchprof {
namespace {

struct ShapeSums {
  const Span* span = nullptr;
  double bytes = 0;
  Nanos time{};
  Nanos time_in_steps{};
  LeastTime least;
  bool has_roof = true;
  bool may_skip_bytes = false;

  void add(const ShapeSums& other) {
    span = other.span;
    bytes += other.bytes;
    time += other.time;
    time_in_steps += other.time_in_steps;
    least = {least.compute + other.least.compute, least.memory + other.least.memory};
    has_roof &= other.has_roof;
    may_skip_bytes |= other.may_skip_bytes;
  }
};

// Data in the device's cache can beat the roof of its memory, so a share is at most 1.
std::optional<RoofShare> roof_share_of(const ShapeSums& sums) {
  if (!sums.has_roof || sums.time <= Nanos() || sums.least.nanos() <= 0) return std::nullopt;
  const double share = sums.least.nanos() / static_cast<double>(sums.time.count());
  if (share > 1 && sums.may_skip_bytes) return std::nullopt;
  const double lost = std::max(1 - share, 0.0);
  return RoofShare{std::min(share, 1.0), sums.least.memory > sums.least.compute, scaled(sums.time, lost),
                   scaled(sums.time_in_steps, lost)};
}

auto key_of(const std::string& name, const ShapeTotals& row) {
  return std::tuple(name, row.shapes, row.dtypes, row.device);
}

void add_device_shares(const Profile& profile, const DeviceCalls& calls, const GpuSteps& steps,
                       FlopFigures& flops) {
  std::unordered_map<uint64_t, ShapeSums> by_inputs;
  for (const DeviceCall& call : calls.calls) {
    // A convolution's time includes its changes of layout.
    if (!call.maker || (call.bytes == 0 && call.kind != WorkKind::kLayout)) continue;
    const std::optional<LeastTime> least = least_time(call);
    const Span& span = call.maker->span();
    by_inputs[name_and_inputs(span)].add(
        {&span, call.bytes, call.time, steps.is_typical(call.first().step) ? call.time : Nanos(),
         least.value_or(LeastTime()), least || call.kind == WorkKind::kLayout, call.may_skip_bytes});
  }
  std::map<decltype(key_of("", {})), ShapeSums> by_shape;
  for (const auto& [key, sums] : by_inputs)
    by_shape[key_of(profile.names[sums.span->name].text, describe_tensors(profile.inputs[sums.span->inputs]))]
        .add(sums);
  for (ShapeTotals& row : flops.shapes) {
    const auto found = by_shape.find(key_of(row.name, row));
    if (found == by_shape.end() || (row.status && row.status != FlopStatus::kCounted)) continue;
    row.roof = roof_share_of(found->second);
    if (!row.status) row.rate = {.bytes = found->second.bytes, .time = found->second.time};
  }
}

void add_host_shares(const GivenPeaks& given, FlopFigures& flops) {
  if (given.tflops == 0 || given.gb_s == 0 || flops.in_device_time) return;
  for (ShapeTotals& row : flops.shapes) {
    row.roof = roof_share_of(
        {.time = row.rate.time,
         .least = {row.rate.flops * row.performed / (1000 * given.tflops), row.rate.bytes / given.gb_s},
         .has_roof = row.performed > 0});
  }
}

struct StepFlops {
  std::array<double, kPrecisionNames.size() + 1> by_precision{};
  double nanos_at_peak = 0;
  bool has_peaks = true;
};

}  // namespace

std::optional<LeastTime> least_time(const DeviceCall& call) {
  const Peaks& peaks = *call.peaks;
  const double rate = peaks.roof(call.precision);
  if (call.bytes == 0 || peaks.bytes == 0 || (call.multiplies() && (call.performed_flops == 0 || rate == 0)))
    return std::nullopt;
  return LeastTime{call.multiplies() ? call.performed_flops / rate : 0, call.bytes / peaks.bytes};
}

std::map<int32_t, DeviceRoof> describe_roofs(const Profile& profile, const DeviceCalls& calls,
                                             const GpuSteps& steps, const GivenPeaks& given,
                                             FlopFigures& flops) {
  add_device_shares(profile, calls, steps, flops);
  add_host_shares(given, flops);
  std::map<int32_t, DeviceRoof> roofs;
  std::map<int32_t, StepFlops> step_flops;
  for (const DeviceCall& call : calls.calls) {
    const int32_t device = call.first().event->device;
    KindTime& time = roofs[device].kinds.at(static_cast<size_t>(call.kind));
    const bool is_typical = steps.is_typical(call.first().step);
    time.total += call.time;
    time.in_steps += is_typical ? call.time : Nanos();
    if (call.flops == 0 || (!is_typical && steps.typical_count() > 0)) continue;
    StepFlops& sums = step_flops[device];
    const double rate = call.peaks->roof(call.precision);
    sums.by_precision.at(static_cast<size_t>(call.precision)) += call.flops;
    sums.nanos_at_peak += rate > 0 ? call.flops / rate : 0;
    sums.has_peaks &= rate > 0;
  }
  for (auto& [device, roof] : roofs) roof.peaks = calls.peaks.at(device);
  for (const auto& [device, sums] : step_flops) {
    DeviceRoof& roof = roofs[device];
    roof.main_precision =
        static_cast<Precision>(std::ranges::max_element(sums.by_precision) - sums.by_precision.begin());
    if (sums.has_peaks && steps.typical_count() > 0)
      roof.step_at_peak = scaled(Nanos(1), sums.nanos_at_peak / static_cast<double>(steps.typical_count()));
  }
  return roofs;
}

}  // namespace torchprof
