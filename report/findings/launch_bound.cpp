// Finds a GPU that finishes its kernels faster than the host can launch them.
#include <algorithm>

#include "report/findings/evidence/device_evidence.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"
#include "report/replay/task_origin.h"

namespace torchprof::rules::launch_bound {
namespace {

using namespace std::chrono_literals;

constexpr double kMinShare = 0.15;
// A trace includes the cost of its profiler, which slows each launch.
constexpr double kMinShareInTrace = 0.3;
constexpr int64_t kMinLaunchesPerStep = 20;
constexpr int64_t kMinLaunchesWithoutSteps = 200;
constexpr size_t kMinLaunchesInRegion = 4;
// A longer gap comes from one slow operation on the host, which fewer launches would not fix.
constexpr Nanos kMaxGap = 2ms;

// A run of launches that one CUDA graph could replace: the tasks from the first launch to the last one's
// work.
struct Region {
  size_t first = 0;
  size_t last = 0;
  size_t launches = 0;
};

// torch.compile captures the model and its backward pass, and not the loop around them or the optimizer.
class Capturable {
 public:
  explicit Capturable(const Replay& replay)
      : replay_(replay), optimizing_(optimizer_time(replay.profile().names, replay.source())) {
    const auto in_models = std::ranges::count_if(
        replay.calls(), [&](const DeviceCall* call) { return is_in_model(*call->first().launch); });
    knows_models_ = 2 * in_models > std::ssize(replay.calls());
  }

  bool operator()(const PlacedEvent& work) const {
    const DeviceEvent& event = *work.event;
    return event.graph == 0 && work.launch->call->effect != CallEffect::kGraphLaunch && !event.communicates &&
           !event.route.uploads() && !event.route.downloads() &&
           !begins_in(optimizing_, *work.launch->call) && (!knows_models_ || is_in_model(*work.launch));
  }

 private:
  [[nodiscard]] bool is_in_model(const PlacedCall& launch) const {
    const Origin origin = launch.owner ? replay_.source().origin(*launch.owner) : Origin();
    return origin.module != ModuleIndex::kNone || origin.backward;
  }

  const Replay& replay_;
  IntervalSet optimizing_;
  bool knows_models_ = false;
};

std::vector<Region> find_regions(const Replay& replay) {
  const std::vector<Task>& tasks = replay.graph().tasks;
  const Capturable is_capturable(replay);
  std::vector<Region> regions;
  const PlacedEvent* previous = nullptr;  // null if the last region has ended
  for (size_t i = 1; i < tasks.size(); ++i) {
    const TaskKind kind = tasks[i].kind;
    if (kind == TaskKind::kWait || kind == TaskKind::kFetch || kind == TaskKind::kAllocation ||
        kind == TaskKind::kHostCommunication)
      previous = nullptr;
    const PlacedEvent* work = replay.source_of(i).work;
    // Work that follows no launch comes from another thread.
    if (work == nullptr || tasks[i - 1].kind != TaskKind::kLaunch ||
        replay.source_of(i - 1).call != work->launch)
      continue;
    if (!is_capturable(*work)) {
      previous = nullptr;
      continue;
    }
    if (previous == nullptr || previous->step != work->step ||
        work->launched() - previous->launch->call->end > kMaxGap)
      regions.push_back({i - 1});
    regions.back().last = i;
    ++regions.back().launches;
    previous = work;
  }
  std::erase_if(regions, [](const Region& region) { return region.launches < kMinLaunchesInRegion; });
  return regions;
}

void capture(Scenario& scenario, const std::vector<Region>& regions) {
  const std::vector<Task>& tasks = scenario.replay().graph().tasks;
  // Guards, graph breaks and code that cannot be captured may keep some of the host's time.
  const double kept = scenario.pick(0.3, 0, 0);
  for (const Region& region : regions) {
    // torch.compile checks a graph's inputs before each replay.
    scenario.timing().tasks[region.first].length += scaled(1us, scenario.pick(300, 100, 15));
    for (size_t i = region.first + 2; i <= region.last; ++i) {
      TaskTiming& task = scenario.timing().tasks[i];
      if (tasks[i].on_host()) task = {.length = scaled(task.length, kept), .removed = true};
      task.in_graph = true;
    }
  }
}

void add_busiest_line(const RuleContext& context, const std::vector<Region>& regions, Finding& finding) {
  std::map<const Frame*, size_t> launches;
  for (const Region& region : regions) {
    for (size_t i = region.first; i <= region.last; ++i) {
      if (context.replay.source_of(i).work != nullptr)
        ++launches[origin_of_task(context.replay, i).users_line];
    }
  }
  launches.erase(nullptr);
  if (launches.empty()) return;
  const auto [frame, count] = *std::ranges::max_element(
      launches, {}, [](const auto& entry) { return std::tie(entry.second, *entry.first); });
  finding.line = *frame;
  add_evidence(finding, "The largest source of launches is the code{}, with {}.", places::at(finding.line),
               count_per_step(context, count));
}

}  // namespace

Findings find(const RuleContext& context) {
  const Replay& replay = context.replay;
  if (!replay.graph().has_device_work) return {};
  const std::vector<Region> regions = find_regions(replay);
  const int64_t launches = count_per_step(context, sum_of(regions, &Region::launches));
  if (launches < (replay.has_steps() ? kMinLaunchesPerStep : kMinLaunchesWithoutSteps)) return {};

  Finding finding;
  predict(
      context, [regions](Scenario& scenario) { capture(scenario, regions); },
      context.rank.is_recording ? kMinShare : kMinShareInTrace, finding);
  std::vector<Nanos> kernels;
  for (const Task& task : replay.graph().tasks) {
    if (!task.on_host()) kernels.push_back(task.recorded.length());
  }
  finding.title = fmt::format("The GPU waits for the host to launch its kernels for {}.",
                              readable_gain(context, finding));
  add_evidence(finding, "{} could replace {} launches{}. The median kernel runs for {}.",
               counted(std::max<int64_t>(count_per_step(context, regions.size()), 1), "CUDA graph"), launches,
               replay.has_steps() ? " a step" : "", readable_time(median(std::move(kernels))));
  add_busiest_line(context, regions, finding);
  finding.evidence.emplace_back(
      context.rank.is_recording
          ? "The wait excludes the profiler's own cost."
          : "The wait includes the cost of the profiler that made the trace, so the real gain is smaller.");
  finding.fix =
      context.rank.compiling.totals.count > 0 || !context.rank.compiling.regions.empty()
          ? "Pass mode=\"reduce-overhead\" to torch.compile, so that each step replays a CUDA graph."
          : "Launch fewer kernels with torch.compile(mode=\"reduce-overhead\"), which fuses them and replays "
            "a CUDA graph. The shapes must not change from step to step.";
  finding.location = {context.profile.main().pid, replay.steps().tid, context.shown};
  return {finding};
}

}  // namespace torchprof::rules::launch_bound
