// The GPU finishes its kernels faster than the host can launch them.
#include "report/findings/evidence/gpu_sample.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof {
namespace {

constexpr double kMinShare = 0.3;
constexpr int64_t kMinLaunchesPerStep = 20;
constexpr int64_t kMinLaunchesWithoutSteps = 200;
constexpr std::chrono::microseconds kMaxMedianKernelTime(50);
// A longer gap is one slow thing on the host, which fewer launches would not cure.
constexpr std::chrono::milliseconds kMaxGap(2);
constexpr int kWonOneIn = 2;

// The gaps before the sample's work, but for those that a sync began.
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
  const auto& [frame, count] =
      *std::ranges::max_element(launches, {}, [](const auto& e) { return e.second; });
  finding.line = places::line_of(context.profile, frame);
  finding.evidence.push_back(fmt::format("The most launches from one place, {}, are made{}.",
                                         sample.per_step(count), places::at(finding.line)));
}

}  // namespace

Findings find_launch_bound(const RuleContext& context) {
  const GpuSample sample(context);
  std::vector<Nanos> kernels;
  std::map<FrameIndex, int64_t> by_line;
  for (const Work& work : sample.work()) {
    if (work.kind == WorkClass::kCompute) kernels.push_back(work.length());
  }
  if (kernels.empty()) return {};
  // A graph's replay is one launch.
  std::vector<const Work*> launched;
  for (const Work& work : sample.work()) launched.push_back(&work);
  const auto launch_of = [](const Work* work) { return work->placed->launch; };
  std::ranges::sort(launched, {}, launch_of);
  // Clang 14, which builds the fuzzers, cannot compile std::ranges::unique.
  const auto same_launch = [&](const Work* a, const Work* b) { return launch_of(a) == launch_of(b); };
  launched.erase(std::unique(launched.begin(), launched.end(), same_launch), launched.end());
  for (const Work* work : launched) ++by_line[sample.frame_of(*work)];
  by_line.erase(FrameIndex::kNone);
  const int64_t launches = sample.per_step(std::ssize(launched));
  std::ranges::sort(kernels);
  const Nanos median = percentile(kernels, 50);
  if (launches < (sample.has_steps() ? kMinLaunchesPerStep : kMinLaunchesWithoutSteps) ||
      median > kMaxMedianKernelTime)
    return {};

  const IntervalSet gaps = short_gaps(context, sample);
  std::map<IdleReason, Nanos> idle;
  for (const IdleRow& row : explain_idle(context.profile.names, sample.all_work(), gaps))
    idle[row.reason] = row.time;
  const Nanos starved =
      idle[IdleReason::kOperators] + idle[IdleReason::kOutsideOperators] + idle[IdleReason::kLaunching];
  // A host that also waits for the device would keep ahead of it but for its syncs.
  const Nanos behind = sample.span() - sample.host_slack() - sample.busy();
  const std::optional<Nanos> cost = context.rank.own_cost.measured_per_step;
  const Nanos real = sample.per_step(std::min(starved, behind)) - cost.value_or(Nanos());
  if (share_of(real, sample.per_step(sample.span()) - cost.value_or(Nanos())) < kMinShare) return {};

  Finding finding;
  finding.title = fmt::format("The GPU waits for the host to launch short kernels for {} of {} ({}).",
                              readable_share(starved, sample.span()), sample.whole(),
                              readable_time(sample.per_step(starved)));
  finding.evidence = {
      fmt::format("There are {} launches in {}. The median kernel runs for {}, and the GPU is busy for {} of "
                  "the time.",
                  launches, sample.whole(), readable_time(median),
                  readable_share(sample.busy(), sample.span())),
      fmt::format("While it waits, the host spends {} in operators, {} between them and {} on the launches.",
                  readable_time(sample.per_step(idle[IdleReason::kOperators])),
                  readable_time(sample.per_step(idle[IdleReason::kOutsideOperators])),
                  readable_time(sample.per_step(idle[IdleReason::kLaunching])))};
  add_busiest_line(context, sample, by_line, finding);
  finding.evidence.push_back(
      cost ? fmt::format("The profiler's own cost inflates the wait: a recorded step takes {} more than one "
                         "that was only timed. The estimate is half of the wait without that.",
                         readable_time(*cost))
           : "A profiler's own cost falls on the host and inflates the wait, so the estimate is only half of "
             "it.");
  finding.fix =
      "Launch fewer, larger kernels: use torch.compile(mode=\"reduce-overhead\") or CUDA graphs, a larger "
      "batch, or fused operators and optimizers (fused=True).";
  sample.estimate(real / kWonOneIn * std::max<int64_t>(context.rank.typical_gpu_steps, 1), finding);
  const Work& first = sample.work().front();
  finding.location =
      TimelineLocation{first.source->process().pid, first.placed->launch->call->tid, context.shown};
  return {finding};
}

}  // namespace torchprof
