// Explains a GPU's idle time where no other finding does.
#include <algorithm>

#include "report/findings/evidence/device_evidence.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::gpu_idle {
namespace {

constexpr double kMinShare = 0.25;
constexpr double kMinShareMentioned = 0.1;  // of the idle time
constexpr size_t kMaxRows = 3;

Nanos explained_time(const RuleContext& context, const Findings& others) {
  return sum_of(others, [&](const Finding& other) {
    if (other.is_minor || std::ranges::count(kKernelFixes, other.id) != 0 || other.id == "slow-start" ||
        other.id == "validation-heavy")
      return Nanos();
    if (other.id == "debug-mode") return context.one_step();
    return other.recoverable_per_step.value_or(other.recoverable.value_or(Nanos()) /
                                               std::max<int64_t>(context.rank.loop->kinds.front().steps, 1));
  });
}

std::string_view fix_for(IdleReason reason) {
  switch (reason) {
    case IdleReason::kLoadingData:
      return "Load the next batch while the GPU computes, with a DataLoader that has workers.";
    case IdleReason::kSynchronising:
    case IdleReason::kAllocating:
      return "Take these blocking calls out of the loop, so that the host can queue work ahead.";
    case IdleReason::kDependency:
    case IdleReason::kUnknown:
      return "The queued work waits for something that was not recorded, such as another process on this "
             "GPU, or "
             "an event from another device. Look for that on the timeline.";
    case IdleReason::kOutsideWindows:
      return "The recorded steps do not have the stall. Record more of them, for example with --schedule "
             "all.";
    default:
      return "Make the host's longest parts faster, move them to another thread, or give the GPU a larger "
             "batch in each step.";
  }
}

}  // namespace

Findings find(const RuleContext& context, const Findings& others) {
  // A model that is split over several GPUs leaves each idle in turn, so the GPUs count as one.
  const std::vector<DeviceFigures>& devices = context.rank.devices;
  const auto busy_time = [](const DeviceFigures& device) {
    return device.step_times.value_or(Breakdown()).busy;
  };
  const auto busiest = std::ranges::max_element(devices, {}, busy_time);
  if (busiest == devices.end() || !busiest->step_times || busiest->step_idle.empty()) return {};
  const Nanos step = busiest->step_times->span();
  const Nanos idle = step - sum_of(devices, busy_time);
  const Nanos jobs_idle = idle - context.rank.own_cost.in_mean.value_or(Nanos()) -
                          scaled(step, context.rank.is_recording ? share_in_graph_launches(context) : 0);
  if (share_of(jobs_idle, step) <= kMinShare || 2 * explained_time(context, others) >= jobs_idle) return {};

  Finding finding{.title = fmt::format("The GPU is idle for {} a step ({}).", readable_time(idle),
                                       readable_share(idle, step)),
                  .fix = std::string(fix_for(context.replay.is_trusted() ? busiest->step_idle.front().reason
                                                                         : IdleReason::kDependency))};
  for (const IdleRow& row : first_n(busiest->step_idle, kMaxRows)) {
    if (share_of(row.time, idle) < kMinShareMentioned) break;
    add_evidence(finding, "{}: {} a step{}.", wording_of(row.reason).label, readable_time(row.time),
                 row.host.empty()
                     ? ""
                     : fmt::format(", of which {} is in {}", readable_time(row.host.front().second),
                                   readable_name(row.host.front().first)));
  }
  size_t named = 0;
  for (const PathRow& row : context.rank.critical_path.rows) {
    if (row.kind != PathKind::kHost || share_of(row.time, idle) < kMinShareMentioned || named++ == kMaxRows)
      continue;
    add_evidence(finding, "The critical path has {} a step on the host, {}{}{}.", readable_time(row.time),
                 row.name == "outside operators" ? "" : "in ", readable_name(row.name), places::at(row.line));
    if (!finding.line) finding.line = row.line;
  }
  const std::vector<Task>& tasks = context.replay.graph().tasks;
  const Nanos paused = context.replay.per_step(sum_of(tasks, [](const Task& task) {
    return task.kind == TaskKind::kUnseenWork ? task.recorded.length() : Nanos();
  }));
  if (2 * paused > idle) {
    add_evidence(
        finding,
        "{} a step are pauses within the replays of CUDA graphs, when all their work is queued already.",
        readable_time(paused));
    finding.fix =
        "The GPU may not be idle at all: old versions of CUPTI leave out some of a graph's kernels. Profile "
        "once without CUDA graphs, or with a newer CUDA, to see what runs there.";
  }
  if (!context.rank.is_recording)
    add_evidence(finding, "The idle time includes the cost of the profiler that made the trace.");
  finding.location = {context.profile.main().pid, context.replay.steps().tid, context.shown};
  return {finding};
}

}  // namespace torchprof::rules::gpu_idle
