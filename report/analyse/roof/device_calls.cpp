#include "report/analyse/roof/device_calls.h"

#include <algorithm>
#include <unordered_map>

#include "collector/recording/markers.h"
#include "report/analyse/flops/costed_calls.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr auto kLayoutMarks =
    std::to_array<std::string_view>({"nchwToNhwc", "nhwcToNchw", "nchwAddPadding", "transpose_NCHW2CNHW",
                                     "transpose_CNHW2NCHW", "batched_transpose_"});
constexpr auto kAttentionMarks =
    std::to_array<std::string_view>({"attention", "attn", "flash", "fmha", "sdpa"});
constexpr auto kConvolutionMarks = std::to_array<std::string_view>(
    {"convol", "conv2d", "Conv", "fprop", "dgrad", "wgrad", "scudnn", "winograd", "igemm_"});
constexpr auto kProductMarks =
    std::to_array<std::string_view>({"gemm", "gemv", "nvjet", "Cijk_", "triton_tem_"});
constexpr auto kElementwiseMarks = std::to_array<std::string_view>(
    {"elementwise", "reduce_kernel", "_norm", "Norm", "bn_fw", "bn_bw", "softmax", "SoftMax", "CatArray",
     "triton_poi_", "triton_red_", "triton_per_"});
constexpr auto kFloat32Marks = std::to_array<std::string_view>(
    {"sgemm", "scudnn", "_f32f32_f32f32_", "dgrad_engine<float", "dgrad2d_alg1_1<float",
     "wgrad_alg0_engine<float", "wgrad_alg1_engine<float"});
constexpr auto kTf32Marks = std::to_array<std::string_view>(
    {"tf32", "tensorop_s1688gemm_", "tensorop_s1688fprop_optimized_tf", "nvjet_sss", "_sss_"});
constexpr auto kOtherMarks = std::to_array<std::string_view>(
    {"tf32", "tensorop", "884", "1688", "16816", "f16", "fp16", "half", "bfloat", "double"});

// A smaller pass may be served from the device's cache, and says nothing about its memory.
constexpr double kMinBytesForBandwidth = 256e6;
constexpr double kShareOfBandwidthInPasses = 0.9;

WorkKind kind_of_kernel(std::string_view name) {
  if (contains_any(name, kLayoutMarks)) return WorkKind::kLayout;
  if (name.starts_with("triton_") && contains_any(name, kElementwiseMarks)) return WorkKind::kElementwise;
  if (contains_any(name, kAttentionMarks)) return WorkKind::kAttention;
  if (contains_any(name, kConvolutionMarks)) return WorkKind::kConvolution;
  if (contains_any(name, kProductMarks)) return WorkKind::kProduct;
  return contains_any(name, kElementwiseMarks) ? WorkKind::kElementwise : WorkKind::kOther;
}

WorkKind kind_of_operator(std::string_view name) {
  if (contains_any(name, kAttentionMarks)) return WorkKind::kAttention;
  return name.find("conv") != std::string_view::npos ? WorkKind::kConvolution : WorkKind::kProduct;
}

Precision precision_of_kernel(std::string_view name) {
  if (is_float32_kernel(name)) return Precision::kFloat32;
  return contains_any(name, kTf32Marks) && !contains_any(name, std::array{"f16"}) ? Precision::kTf32
                                                                                  : Precision::kUnknown;
}

// A bias may come first, and may be wider than the operands. The largest tensor is an operand.
Precision precision_of_inputs(const Inputs& inputs) {
  const TensorShape* operand = nullptr;
  for (const Input& input : first_n(inputs, 3)) {
    for (const TensorShape& tensor : first_n(input.tensors, 1)) {
      if (operand == nullptr || operand->sizes.size() < std::min<size_t>(tensor.sizes.size(), 2))
        operand = &tensor;
    }
  }
  if (operand == nullptr || operand->dtype.starts_with("c10::complex")) return Precision::kUnknown;
  if (operand->dtype.starts_with("c10::Float4")) return Precision::k4Bit;
  switch (element_size(operand->dtype)) {
    case 8:
      return Precision::kFloat64;
    case 4:
      return Precision::kFloat32;
    case 2:
      return Precision::k16Bit;
    case 1:
      return Precision::k8Bit;
    default:
      return Precision::kUnknown;
  }
}

double as_double(CheckedCount count) { return static_cast<double>(count.if_positive().value_or(0)); }

class CallGrouper {
 public:
  CallGrouper(const Profile& profile, std::vector<DeviceCall>& calls)
      : profile_(profile), calls_(calls), costs_(profile) {}

  void add(const ProcessAttribution& source) {
    std::vector<const PlacedEvent*> work;
    for (const PlacedEvent& placed : source.events()) {
      if (placed.is_work()) work.push_back(&placed);
    }
    if (work.empty()) return;
    std::ranges::stable_sort(work, {}, &PlacedEvent::launched);
    optimizing_ = optimizer_time(profile_.names, source);
    open_.clear();
    for (const PlacedEvent* placed : work) {
      DeviceCall& call = call_for(source, *placed);
      call.work.push_back(placed);
      call.time += placed->event->length();
    }
  }

  // Only its kernels tell whether a float32 call used tensor cores. No kernel without them can beat their
  // peak.
  void settle_precision(DeviceCall& call) {
    if (!call.multiplies() ||
        (call.precision != Precision::kFloat32 && call.precision != Precision::kUnknown))
      return;
    const PlacedEvent* longest =
        std::ranges::max(call.work, {}, [](const PlacedEvent* placed) { return placed->event->length(); });
    const Precision named = kernel_precisions_[longest->event->name];
    const double peak = call.peaks->rate(Precision::kFloat32);
    if (named != Precision::kUnknown) {
      call.precision = named;
    } else if (call.precision == Precision::kFloat32 && call.peaks->rate(Precision::kTf32) > 0 &&
               call.performed_flops > peak * static_cast<double>(call.time.count())) {
      call.precision = Precision::kTf32;
    }
  }

 private:
  const CostedCall* costed_call(const Maker& maker) {
    const Track& track = maker.source->process().tracks[maker.place.track];
    const auto [picked, added] = picked_.try_emplace(&track);
    if (added) picked->second = costs_.pick(track);
    const std::optional<size_t> found = call_around(picked->second, maker.place.span);
    return found ? &picked->second[*found] : nullptr;
  }

  // The kind of work that is no part of its operator's formula.
  std::optional<WorkKind> separate_kind(const DeviceEvent& event) {
    if (event.communicates) return WorkKind::kCommunication;
    if (event.kind == DeviceEventKind::kCopy && !is_local_copy_[event.name]) return WorkKind::kCopy;
    return kernel_kinds_[event.name] == WorkKind::kLayout ? std::optional(WorkKind::kLayout) : std::nullopt;
  }

  DeviceCall& call_for(const ProcessAttribution& source, const PlacedEvent& placed) {
    const DeviceEvent& event = *placed.event;
    DeviceCall call{.source = &source, .maker = source.maker_of(placed), .kind = kernel_kinds_[event.name]};
    // Without its capture, a graph's kernel has only the call that replayed the graph.
    const bool has_operator = call.maker && (event.graph == 0 || event.captured_call);
    const CostedCall* costed = has_operator ? costed_call(*call.maker) : nullptr;
    if (costed != nullptr) call.maker->place.span = costed->span;
    if (const std::optional<WorkKind> kind = separate_kind(event)) {
      call.kind = *kind;
      return calls_.emplace_back(std::move(call));
    }
    if (costed != nullptr || (has_operator && costs_.byte_formula(call.maker->span()))) {
      const auto [open, added] = open_.try_emplace(&call.maker->span(), calls_.size());
      // A captured call runs again in each replay, and in each round of a WHILE node.
      const PlacedEvent* first = added ? nullptr : calls_[open->second].work.front();
      if (first != nullptr && (event.graph == 0 || (first->launch == placed.launch &&
                                                    first->event->graph_node != event.graph_node)))
        return calls_[open->second];
      open->second = calls_.size();
      describe(call.maker->span(), costed, call);
    }
    if (placed.launch != nullptr && begins_in(optimizing_, *placed.launch->call) && !call.multiplies())
      call.kind = WorkKind::kOptimizer;
    return calls_.emplace_back(std::move(call));
  }

  void describe(const Span& span, const CostedCall* costed, DeviceCall& call) {
    if (costed != nullptr) {
      call.kind = operator_kinds_[span.name];
      call.precision = precision_of_inputs(profile_.inputs[span.inputs]);
      call.flops = as_double(costed->cost.flops);
      call.performed_flops = call.flops * costed->cost.performed;
      call.bytes = as_double(costed->cost.bytes);
      call.may_skip_bytes = costed->cost.may_skip_bytes;
    } else if (const std::optional<ByteFormula>& formula = costs_.byte_formula(span)) {
      call.pass = formula->kind;
      call.may_skip_bytes = formula->kind == PassKind::kGenerated;
      // A generated kernel may be a matrix product, whose FLOPs are unknown.
      if (call.may_skip_bytes && call.multiplies()) return;
      call.kind = WorkKind::kElementwise;
      call.bytes = as_double(costs_.bytes(span));
    }
  }

  const Profile& profile_;
  std::vector<DeviceCall>& calls_;
  CallCosts costs_;
  IntervalSet optimizing_;
  std::map<const Track*, std::vector<CostedCall>> picked_;
  std::unordered_map<const Span*, size_t> open_;  // each operator's latest call
  NameCache<WorkKind (*)(std::string_view)> kernel_kinds_{profile_.names, kind_of_kernel};
  NameCache<WorkKind (*)(std::string_view)> operator_kinds_{profile_.names, kind_of_operator};
  NameCache<Precision (*)(std::string_view)> kernel_precisions_{profile_.names, precision_of_kernel};
  NameCache<bool (*)(std::string_view)> is_local_copy_{
      profile_.names, [](std::string_view name) { return name.find("DtoD") != std::string_view::npos; }};
};

// CUDA's properties do not give a device's bandwidth, but a large elementwise kernel comes close to it.
void observe_bandwidth(const std::vector<DeviceCall>& calls, Peaks& peaks) {
  for (const DeviceCall& call : calls) {
    if (call.peaks != &peaks || call.pass != PassKind::kPointwise || call.bytes < kMinBytesForBandwidth ||
        call.time <= Nanos())
      continue;
    peaks.bytes = std::max(peaks.bytes,
                           call.bytes / static_cast<double>(call.time.count()) / kShareOfBandwidthInPasses);
    peaks.bytes_source = PeakSource::kObserved;
  }
}

}  // namespace

bool is_float32_kernel(std::string_view name) {
  return contains_any(name, kFloat32Marks) && !contains_any(name, kOtherMarks);
}

Interval update_within(const ProcessAttribution& source, const Interval& step) {
  Interval update = step;
  const std::vector<Track>& tracks = source.process().tracks;
  for (uint32_t track = 0; track < tracks.size(); ++track) {
    const std::vector<Span>& spans = tracks[track].spans;
    for (auto span = std::ranges::lower_bound(spans, step.start, {}, &Span::start);
         span != spans.end() && span->start < step.end; ++span) {
      if (source.origin({track, static_cast<uint32_t>(span - spans.begin())}).backward)
        update.start = std::clamp(span->end, update.start, step.end);
    }
  }
  return update;
}

IntervalSet optimizer_time(const Names& names, const ProcessAttribution& source) {
  NameCache known_names(names, known_name_of);
  std::vector<Interval> time;
  each_span(source.process(), [&](const Span& span) {
    if (known_names[span.name] == KnownName::kOptimizer) time.push_back(update_within(source, span));
  });
  return unite(std::move(time));
}

DeviceCalls list_device_calls(const Profile& profile, const Attribution& attribution,
                              const std::vector<DeviceStateFigures>& states, const GivenPeaks& given) {
  DeviceCalls found;
  if (std::ranges::all_of(attribution,
                          [](const ProcessAttribution& source) { return source.events().empty(); }))
    return found;
  CallGrouper grouper(profile, found.calls);
  for (const ProcessAttribution& source : attribution) grouper.add(source);
  for (DeviceCall& call : found.calls) {
    const int32_t device = call.first().event->device;
    const auto [peaks, added] = found.peaks.try_emplace(device);
    if (added) {
      const auto state = std::ranges::find(states, device, &DeviceStateFigures::device);
      peaks->second = peaks_of(call.source->process().gpu.find_device(device),
                               state != states.end() ? state->max_clock_mhz : std::nullopt, given);
    }
    call.peaks = &peaks->second;
    grouper.settle_precision(call);
  }
  for (auto& [device, peaks] : found.peaks) {
    if (peaks.bytes == 0) observe_bandwidth(found.calls, peaks);
  }
  return found;
}

}  // namespace torchprof
