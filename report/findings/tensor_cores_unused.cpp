// Finds float32 matrix products and convolutions that do not use the GPU's tensor cores.
#include "report/findings/evidence/gpu_sample.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr int kAssumedSpeedUp = 2;
constexpr double kMinShare = 0.05;
// This much float32 work is reported even if the host is the bottleneck, because it would be the next one.
constexpr double kLargeShare = 0.3;
// A shorter kernel is bound by its latency.
constexpr std::chrono::microseconds kMinKernelTime(20);
constexpr int32_t kFirstWithTensorCores = 7;
constexpr int32_t kFirstWithTf32 = 8;

// Substrings of cuBLAS, cuDNN and CUTLASS kernel names.
constexpr auto kFloat32Marks = std::to_array<std::string_view>(
    {"sgemm", "scudnn", "_f32f32_f32f32_", "dgrad_engine<float", "dgrad2d_alg1_1<float",
     "wgrad_alg0_engine<float", "wgrad_alg1_engine<float"});
constexpr auto kOtherMarks = std::to_array<std::string_view>(
    {"tf32", "tensorop", "884", "1688", "16816", "f16", "fp16", "half", "bfloat", "double"});
// These GPUs have compute capability 7.5 but no tensor cores.
constexpr auto kGpusWithoutTensorCores = std::to_array<std::string_view>(
    {"GTX", " MX", " T400", " T500", " T550", " T600", " T1000", " T1200", " T2000"});

bool is_float32_kernel(std::string_view name) {
  return contains_any(name, kFloat32Marks) && !contains_any(name, kOtherMarks);
}

bool has_tensor_cores(const DeviceProperties* device) {
  return device != nullptr && device->compute_major >= kFirstWithTensorCores && device->warp_size != 64 &&
         !contains_any(device->name, kGpusWithoutTensorCores);
}

bool has_other_dtype(const Profile& profile, const Work& work) {
  const std::optional<SpanPlace>& owner = work.placed->launch->owner;
  if (!owner) return false;
  for (const Input& input : profile.inputs[work.source->process().span(*owner).inputs]) {
    if (input.kind == Input::Kind::kTensor && !input.tensors.empty() && !input.tensors[0].dtype.empty())
      return input.tensors[0].dtype != "float";
  }
  return false;
}

}  // namespace

Findings find_tensor_cores_unused(const RuleContext& context) {
  if (std::ranges::none_of(context.rank.kernels, is_float32_kernel, &WorkTotals::name)) return {};
  const Profile& profile = context.profile;
  const GpuSample sample(context);
  NameCache is_float32(profile.names, is_float32_kernel);
  const DeviceProperties* device = nullptr;
  std::vector<const Work*> found;
  std::vector<Interval> times;
  std::map<NameIndex, Nanos> by_kernel;
  std::map<FrameIndex, Nanos> by_line;
  for (const Work& work : sample.work()) {
    const DeviceEvent& event = *work.placed->event;
    if (!is_float32[event.name] || work.length() < kMinKernelTime || has_other_dtype(profile, work)) continue;
    const DeviceProperties* event_device = work.source->process().gpu.find_device(event.device);
    if (!has_tensor_cores(event_device)) continue;
    device = event_device;
    found.push_back(&work);
    times.push_back(work);
    by_kernel[event.name] += work.length();
    by_line[sample.frame_of(work)] += work.length();
  }
  if (device == nullptr) return {};
  const Nanos time = total_length(unite(std::move(times)));
  const Nanos saved = time - time / kAssumedSpeedUp;
  const Nanos gain = std::min(saved, sample.host_slack());
  if (share_of(gain, sample.usual_span()) < kMinShare && share_of(time, sample.usual_span()) < kLargeShare)
    return {};

  Finding finding;
  finding.title = fmt::format("Float32 matrix work runs without tensor cores for {} of {} ({}).",
                              readable_share(time, sample.usual_span()), sample.whole(),
                              readable_time(sample.per_step(time)));
  const auto [kernel, kernel_time] = largest_entry(by_kernel);
  finding.evidence = {
      fmt::format("The {} has tensor cores for {} (compute capability {}.{}).",
                  device->name.empty() ? "GPU" : readable_name(device->name),
                  device->compute_major >= kFirstWithTf32 ? "TF32, bfloat16 and float16" : "float16",
                  device->compute_major, device->compute_minor),
      fmt::format("The float32 kernel with the most time is {}, at {}.",
                  readable_name(short_kernel_name(profile.names[kernel].text)),
                  readable_time(sample.per_step(kernel_time)))};
  by_line.erase(FrameIndex::kNone);
  if (!by_line.empty()) {
    const auto [frame, line_time] = largest_entry(by_line);
    finding.line = profile.stacks.find(frame);
    add_evidence(finding, "The code{} launches the largest part of this work, {}.", places::at(finding.line),
                 readable_time(sample.per_step(line_time)));
  }
  add_evidence(finding, "The estimate assumes that these kernels would run {} times as fast.",
               kAssumedSpeedUp);
  if (gain < saved) {
    add_evidence(finding,
                 "Faster kernels would free {} of GPU time, but the host waits for the GPU for only {}. "
                 "Saving more than that needs a faster host too.",
                 readable_time(sample.per_step(saved)), readable_time(sample.per_step(gain)));
  }
  finding.fix = device->compute_major >= kFirstWithTf32
                    ? "Allow TF32 with torch.set_float32_matmul_precision(\"high\") and "
                      "torch.backends.cudnn.allow_tf32 = True, or use torch.autocast(\"cuda\", "
                      "torch.bfloat16). Both lower the precision, so check the results."
                    : "Use torch.autocast(\"cuda\", torch.float16), with a GradScaler for training. It "
                      "lowers the precision, so check the results.";
  finding.location = sample.location_of(found);
  sample.estimate(gain, finding);
  return {finding};
}

}  // namespace torchprof
