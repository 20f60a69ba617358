#include "report/findings/evidence/gpu_sample.h"

namespace torchprof {
namespace {

// A CUDA call that takes longer is waiting, either for a result or for room in the launch queue.
constexpr std::chrono::microseconds kMaxNonBlockingCall(20);

IntervalSet time_of(const DeviceWork& work) { return unite({work.begin(), work.end()}); }

}  // namespace

GpuSample::GpuSample(const RuleContext& context) : context_(context) {
  if (context.rank.devices.empty()) return;
  const GpuSteps steps(context.profile, context.typical_steps > 0 ? context.typical : IntervalSet());
  steps_ = steps.typical_count();
  if (context.typical_steps > 0 && steps_ == 0) return;
  for (const auto& [device, work] : work_by_device(Selection(context.profile, context.attribution))) {
    const auto added = all_work_.insert(all_work_.end(), work.begin(), work.end());
    std::ranges::inplace_merge(all_work_, added, {}, &Work::start);
  }
  std::ranges::copy_if(all_work_, std::back_inserter(work_), [&](const Work& work) {
    return work.placed->launch != nullptr && (steps_ == 0 || steps.is_typical(work.placed->step));
  });
  for (const Step* step : steps.covered()) {
    if (steps.is_typical(step)) host_time_.push_back(*step);
  }
  host_time_ = steps_ > 0 ? unite(std::move(host_time_)) : gpu_windows(context.profile);
  busy_ = total_length(time_of(work_));
  span_ = std::max(total_length(host_time_), busy_);
  for (const DeviceFigures& device : context.rank.devices) {
    if (device.step_times) span_ = std::max(span_, device.recorded_step_span * steps_);
  }
}

Nanos GpuSample::host_slack() const {
  std::vector<Interval> waits;
  for (const CudaCall& call : context_.profile.main().gpu.calls) {
    if (call.kind != CallKind::kOverhead && call.length() > kMaxNonBlockingCall)
      waits.push_back({call.start + kMaxNonBlockingCall, call.end});
  }
  const IntervalSet in_steps = intersect(unite(std::move(waits)), host_time_);
  return total_length(intersect(in_steps, time_of(all_work_))) +
         std::max(busy_ - total_length(host_time_), Nanos());
}

void GpuSample::estimate(Nanos gain, Finding& finding) const {
  const int64_t steps = context_.typical_steps;
  set_saving(context_.rank, per_step(gain) * std::max<int64_t>(steps, 1), steps, finding);
}

FrameIndex GpuSample::frame_of(const Work& work) const {
  const std::optional<SpanPlace>& owner = work.placed->launch->owner;
  // A range's stack is where it was opened, which need not be the line that launched the work.
  if (!owner || context_.profile.names[work.source->process().span(*owner).name].kind == SpanKind::kRange)
    return FrameIndex::kNone;
  return context_.profile.stacks.users_frame(work.source->origin(*owner).stack);
}

std::optional<TimelineLocation> GpuSample::location_of(const std::vector<const Work*>& candidates) const {
  if (candidates.empty()) return std::nullopt;
  const Work& best = *std::ranges::max(candidates, {}, [&](const Work* work) {
    return std::pair(context_.shown.contains(work->placed->launched()), work->length());
  });
  const PlacedCall& launch = *best.placed->launch;
  const Process& process = best.source->process();
  return TimelineLocation{process.pid, launch.call->tid,
                          launch.owner ? Interval(process.span(*launch.owner)) : Interval(*launch.call)};
}

}  // namespace torchprof
