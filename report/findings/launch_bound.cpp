// Finds a GPU that finishes its kernels faster than the host can launch them.
#include <unordered_set>

#include "report/findings/evidence/gpu_sample.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof {
namespace {

constexpr double kMinShare = 0.3;
constexpr int64_t kMinLaunchesPerStep = 20;
constexpr int64_t kMinLaunchesWithoutSteps = 200;
constexpr std::chrono::microseconds kMaxMedianKernelTime(50);
// A longer gap comes from one slow operation on the host, which fewer launches would not fix.
constexpr std::chrono::milliseconds kMaxGap(2);
constexpr int kSavingDivisor = 2;  // the estimated saving is half of the measured wait

// Returns the short idle gaps before the sampled work, except those that overlap a synchronization.
IntervalSet short_gaps(const RuleContext& context, const GpuSample& sample) {
  std::vector<Interval> syncs;
  for (const CudaCall& call : context.profile.main().gpu.calls) {
    if (call.effect == CallEffect::kSync) syncs.push_back(call);
  }
  syncs = unite(std::move(syncs));
  IntervalSet gaps;
  Nanos busy_until = sample.all_work().front().start;
  auto sampled = sample.work().begin();
  for (const Work& work : sample.all_work()) {
    const Interval gap{busy_until, work.start};
    busy_until = std::max(busy_until, work.end);
    if (sampled == sample.work().end() || sampled->placed != work.placed) continue;
    ++sampled;
    if (gap.length() > Nanos() && gap.length() <= kMaxGap && !touches(syncs, gap)) gaps.push_back(gap);
  }
  return unite(std::move(gaps));
}

void add_busiest_line(const RuleContext& context, const GpuSample& sample,
                      const std::map<FrameIndex, int64_t>& launches, Finding& finding) {
  if (launches.empty()) return;
  const auto [frame, count] = largest_entry(launches);
  finding.line = context.profile.stacks.find(frame);
  add_evidence(finding, "The largest source of launches is the code{}, with {}.", places::at(finding.line),
               sample.per_step(count));
}

}  // namespace

Findings find_launch_bound(const RuleContext& context) {
  const GpuSample sample(context);
  std::vector<Nanos> kernels;
  std::unordered_set<const PlacedCall*> launched;  // replaying a CUDA graph counts as one launch
  std::map<FrameIndex, int64_t> by_line;
  for (const Work& work : sample.work()) {
    if (work.kind == WorkClass::kCompute) kernels.push_back(work.length());
    if (launched.insert(work.placed->launch).second) ++by_line[sample.frame_of(work)];
  }
  if (kernels.empty()) return {};
  by_line.erase(FrameIndex::kNone);
  const int64_t launches = sample.per_step(std::ssize(launched));
  const Nanos median_time = median(std::move(kernels));
  if (launches < (sample.has_steps() ? kMinLaunchesPerStep : kMinLaunchesWithoutSteps) ||
      median_time > kMaxMedianKernelTime)
    return {};

  const IntervalSet gaps = short_gaps(context, sample);
  std::map<IdleReason, Nanos> idle;
  for (const IdleRow& row : explain_idle(context.profile.names, sample.all_work(), gaps))
    idle[row.reason] = row.time;
  const Nanos starved =
      idle[IdleReason::kOperators] + idle[IdleReason::kOutsideOperators] + idle[IdleReason::kLaunching];
  // Time in which the host waits for the GPU is subtracted: without its syncs, the host would be ahead.
  const Nanos behind = sample.span() - sample.host_slack() - sample.busy();
  const std::optional<Nanos> overhead = context.rank.own_cost.measured_per_step;
  const Nanos net_wait = std::min(sample.per_step(std::min(starved, behind)) - overhead.value_or(Nanos()),
                                  sample.per_step(sample.usual_span() - sample.busy()));
  if (share_of(net_wait, sample.per_step(sample.usual_span())) < kMinShare) return {};

  Finding finding;
  finding.title = fmt::format("The GPU waits for the host to launch short kernels for {} of {} ({}).",
                              readable_share(net_wait, sample.per_step(sample.usual_span())), sample.whole(),
                              readable_time(net_wait));
  add_evidence(
      finding,
      "There are {} launches in {}. The median kernel runs for {}, and the GPU is busy for {} of the time.",
      launches, sample.whole(), readable_time(median_time),
      readable_share(sample.busy(), sample.usual_span()));
  add_evidence(finding,
               "While the GPU waits in the recording, the host spends {} in operators, {} between operators "
               "and {} in launch calls.",
               readable_time(sample.per_step(idle[IdleReason::kOperators])),
               readable_time(sample.per_step(idle[IdleReason::kOutsideOperators])),
               readable_time(sample.per_step(idle[IdleReason::kLaunching])));
  add_busiest_line(context, sample, by_line, finding);
  finding.evidence.push_back(
      overhead
          ? fmt::format("The wait excludes the profiler's own cost, which is {} in a recorded step. The "
                        "estimate is half of the wait.",
                        readable_time(*overhead))
          : "The profiler's own cost on the host inflates the wait, so the estimate is half of the wait.");
  finding.fix =
      context.rank.compiling.totals.count > 0 || !context.rank.compiling.regions.empty()
          ? "Pass mode=\"reduce-overhead\" to torch.compile, so that each step replays a CUDA graph."
          : "Launch fewer kernels with torch.compile(mode=\"reduce-overhead\"), which fuses them and replays "
            "a CUDA graph.";
  sample.estimate(net_wait / kSavingDivisor * std::max<int64_t>(context.rank.typical_gpu_steps, 1), finding);
  const Work& first = sample.work().front();
  finding.location =
      TimelineLocation{first.source->process().pid, first.placed->launch->call->tid, context.shown};
  return {finding};
}

}  // namespace torchprof
