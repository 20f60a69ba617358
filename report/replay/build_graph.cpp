#include "report/replay/build_graph.h"

#include <algorithm>
#include <numeric>

#include "report/replay/host_activity.h"
#include "report/replay/stream_waits.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

// The delays of a recording that has too few to measure.
constexpr Delays kUsualDelays{.launch = 2us, .queued = 1200ns, .in_graph = 100ns};
constexpr size_t kMinMeasuredDelays = 20;
// A call that takes longer than this may be blocked, if the GPU has at least kMinBacklog of work left
// afterwards.
constexpr Nanos kMaxUnblockedCall = 20us;
constexpr Nanos kMinBacklog = 500us;
constexpr Nanos kUsualCall = 5us;
// The most that a call takes to return once the work that it waits for has ended.
constexpr Nanos kMaxWakeUp = 50us;

constexpr Nanos kMinUnseenWork = 100us;

// A CUDA call, with the work that it launched.
struct Launch {
  const PlacedCall* placed = nullptr;
  std::span<const PlacedEvent* const> work;  // in order of its start
  bool from_loop = false;                    // on the loop's thread, or one of its autograd threads
};

class GraphBuilder {
 public:
  GraphBuilder(const Names& names, const ProcessAttribution& source, const ReplayedSteps& steps)
      : source_(source),
        activities_(list_host_activities(names, source, steps.tid, steps.time)),
        waits_(names, source) {
    graph_.steps = steps.steps;
    graph_.repeats = !steps.rows.empty();
    const std::vector<Launch> launches = list_launches(steps);
    const size_t expected = 2 * activities_.size() + 2 * launches.size() + work_.size();
    graph_.tasks.reserve(expected);
    built_.sources.reserve(expected);
    built_.timing.tasks.reserve(expected);
    auto launch = launches.begin();
    for (const Interval& time : steps.time) {
      cursor_ = time.start;
      for (; launch != launches.end() && launch->placed->call->start < time.end; ++launch)
        add_launch(*launch);
      advance_to(time.end);
    }
    add_edges_between_laps();
    graph_.delays = {median_or(launch_delays_, kUsualDelays.launch),
                     median_or(queued_delays_, kUsualDelays.queued),
                     median_or(graph_delays_, kUsualDelays.in_graph)};
  }

  BuiltGraph take() { return std::move(built_); }

 private:
  static Nanos median_or(const std::vector<Nanos>& delays, Nanos usual) {
    return delays.size() >= kMinMeasuredDelays ? median(delays) : usual;
  }

  std::vector<Launch> list_launches(const ReplayedSteps& steps) {
    for (const PlacedEvent& placed : source_.events()) {
      if (placed.is_work() && placed.launch != nullptr && begins_in(steps.time, *placed.launch->call))
        work_.push_back(&placed);
    }
    std::ranges::stable_sort(work_, {}, &PlacedEvent::launch);
    std::vector<int64_t> threads = {steps.tid};
    for (const uint32_t track : source_.tracks_working_for(steps.tid))
      threads.push_back(source_.process().tracks[track].tid);
    std::vector<Launch> launches;
    std::vector<Nanos> lengths;
    auto next = work_.begin();
    for (const PlacedCall& placed : source_.calls()) {
      if (placed.call->kind == CallKind::kOverhead || !begins_in(steps.time, *placed.call)) continue;
      const auto first = next;
      while (next != work_.end() && (*next)->launch == &placed) ++next;
      launches.push_back({&placed, {first, next}, std::ranges::count(threads, placed.call->tid) != 0});
      if (placed.call->effect == CallEffect::kLaunch) lengths.push_back(placed.call->length());
    }
    std::ranges::sort(lengths);
    // In a GPU-bound job most launches may be blocked, so the median would be too.
    if (!lengths.empty()) usual_call_ = std::min(percentile(lengths, 25), kMaxUnblockedCall);
    return launches;
  }

  uint32_t add_task(TaskKind kind, const Interval& recorded, Nanos length, const TaskSource& source) {
    graph_.tasks.push_back({recorded, static_cast<uint32_t>(graph_.edges.size()), 0, kind});
    built_.sources.push_back(source);
    built_.timing.tasks.push_back({.length = std::max(length, Nanos())});
    return last_task();
  }
  [[nodiscard]] uint32_t last_task() const { return static_cast<uint32_t>(graph_.tasks.size() - 1); }

  // The edge ends at the newest task. Without `from`, it leads nowhere until it is given a distance.
  size_t add_edge(std::optional<uint32_t> from, EdgeKind kind) {
    graph_.edges.push_back({from ? last_task() - *from : 0, kind});
    ++graph_.tasks.back().edge_count;
    return graph_.edges.size() - 1;
  }

  void add_edge(const AwaitedWork& work, EdgeKind kind) {
    const size_t edge = add_edge(work.task, kind);
    if (!work.task) from_last_lap_.push_back({last_task(), edge, work.stream});
  }

  // The task lasts from the cursor until `end`.
  void add_host_task(TaskKind kind, Nanos end, std::optional<Nanos> length, const TaskSource& source) {
    const Interval recorded{cursor_, std::max(cursor_, end)};
    add_task(kind, recorded, length.value_or(recorded.length()), source);
    add_edge(std::exchange(last_host_task_, last_task()), EdgeKind::kThread);
    cursor_ = recorded.end;
  }

  void advance_to(Nanos until) {
    while (cursor_ < until) {
      while (activity_ < activities_.size() && activities_[activity_].end <= cursor_) ++activity_;
      const HostActivity* next = activity_ < activities_.size() ? &activities_[activity_] : nullptr;
      if (next != nullptr && next->start <= cursor_) {
        add_host_task(next->kind, std::min(next->end, until), std::nullopt, {next->place});
      } else {
        add_host_task(TaskKind::kOutsideOperators, next != nullptr ? std::min(next->start, until) : until,
                      std::nullopt, {});
      }
    }
  }

  // The length of a call that ends at `end`, without any time for which a full launch queue blocked it.
  [[nodiscard]] Nanos unblocked_length(Nanos end, Nanos gpu_free) const {
    return end - cursor_ > kMaxUnblockedCall && gpu_free - end > kMinBacklog ? usual_call_ : end - cursor_;
  }

  void add_launch(const Launch& launch) {
    const CudaCall& call = *launch.placed->call;
    waits_.add_call(*launch.placed);
    if (!launch.from_loop && launch.work.empty()) return;
    advance_to(call.start);
    const TaskSource source{launch.placed->owner, launch.placed};
    if (!launch.from_loop) {
      // Another thread is taken to keep pace with the loop.
      add_work(launch, last_host_task_);
    } else if (!launch.work.empty()) {
      add_launching_call(launch, source);
    } else if (call.effect == CallEffect::kSync || call.effect == CallEffect::kAllocation) {
      add_wait(call, waits_.awaited_by_host(*launch.placed), source);
    } else if (call.length() > kMaxUnblockedCall) {
      add_host_task(TaskKind::kOtherCall, call.end, unblocked_length(call.end, last_work_start_), source);
    }
  }

  void add_launching_call(const Launch& launch, const TaskSource& source) {
    const CudaCall& call = *launch.placed->call;
    const DeviceEvent& first = *launch.work.front()->event;
    const bool blocks = call.copies() && first.start < call.end &&
                        (call.effect == CallEffect::kCopy || first.route.pageable || first.end <= call.end) &&
                        (first.route.uploads() || first.route.downloads());
    // The part of a call after its work has started does not delay that work.
    const Nanos end = first.start < call.end ? first.start - kUsualDelays.launch : call.end;
    Nanos length =
        call.effect == CallEffect::kGraphLaunch ? end - cursor_ : unblocked_length(end, first.start);
    // A blocking copy first waits for the work that was queued before it.
    if (const Nanos free = waits_.latest_on(stream_of(first)).end;
        blocks && (free > call.start || free == Nanos::min()))
      length = std::min(length, usual_call_);
    add_host_task(TaskKind::kLaunch, end, length, source);
    queue_.push_back({last_task(), add_edge(std::nullopt, EdgeKind::kQueue)});
    add_work(launch, last_task());
    queue_.back().work = last_task();
    if (blocks) {
      add_wait(call, {{stream_of(first), last_task(), first.end}}, source);
    } else if (call.end > cursor_) {
      add_host_task(TaskKind::kLaunch, call.end, std::nullopt, source);
    }
  }

  void add_wait(const CudaCall& call, const std::vector<AwaitedWork>& awaited, const TaskSource& source) {
    Nanos free = cursor_;
    for (const AwaitedWork& work : awaited) free = std::max(free, work.end);
    const bool allocates = call.effect == CallEffect::kAllocation;
    // The first wait of a window may be for work from before the window.
    const bool waited = free > cursor_ || (!graph_.has_device_work && !awaited.empty());
    add_host_task(
        allocates ? TaskKind::kAllocation : TaskKind::kWait, call.end,
        waited && !allocates && !call.copies() ? std::min(call.end - free, kMaxWakeUp) : call.end - free,
        source);
    for (const AwaitedWork& work : awaited) add_edge(work, EdgeKind::kWait);
  }

  void add_work(const Launch& launch, std::optional<uint32_t> launch_task) {
    const CudaCall& call = *launch.placed->call;
    for (const PlacedEvent* placed : launch.work) {
      const DeviceEvent& event = *placed->event;
      const AwaitedWork previous = waits_.latest_on(stream_of(event));
      const std::vector<AwaitedWork> others =
          waits_.awaited_by_work(event, std::max(previous.end, std::min(call.end, event.start)));
      const TaskKind kind = event.communicates                     ? TaskKind::kCommunication
                            : event.kind == DeviceEventKind::kCopy ? TaskKind::kCopy
                                                                   : TaskKind::kKernel;
      const auto add_causes = [&] {
        add_edge(launch_task, EdgeKind::kLaunch);
        add_edge(previous, EdgeKind::kStream);
        for (const AwaitedWork& other : others) add_edge(other, EdgeKind::kStream);
      };
      Nanos ready = std::max(previous.end, call.end);
      for (const AwaitedWork& other : others) ready = std::max(ready, other.end);
      const bool follows_pause =
          call.effect == CallEffect::kGraphLaunch && previous.task && event.start - ready > kMinUnseenWork;
      if (follows_pause) {
        add_task(TaskKind::kUnseenWork, {ready, event.start}, event.start - ready,
                 {launch.placed->owner, launch.placed});
        add_causes();
      }
      // A kernel may be allowed to start before its predecessor has ended.
      const uint32_t task = add_task(kind, event, event.end - std::max(event.start, previous.end),
                                     {launch.placed->owner, launch.placed, placed});
      built_.timing.tasks.back().in_graph =
          event.graph != 0 || launch.work.size() > 1 || event.start < previous.end;
      follows_pause ? static_cast<void>(add_edge(task - 1, EdgeKind::kStream)) : add_causes();
      if (previous.task && others.empty()) measure_delay(call, event, previous.end);
      waits_.add_work(*placed, task, launch.from_loop);
      last_work_start_ = event.start;
      graph_.has_device_work = true;
    }
  }

  void measure_delay(const CudaCall& call, const DeviceEvent& event, Nanos stream_free) {
    if (event.graph != 0 || built_.timing.tasks.back().in_graph) {
      graph_delays_.push_back(std::clamp<Nanos>(event.start - stream_free, 0ns, kMaxGapBetweenKernels));
    } else if (stream_free > call.end + kMaxGapBetweenKernels) {
      queued_delays_.push_back(std::min<Nanos>(event.start - stream_free, kMaxGapBetweenKernels));
    } else if (stream_free < call.start) {
      launch_delays_.push_back(
          std::clamp<Nanos>(event.start - call.end, kUsualDelays.launch, kMaxGapBetweenKernels));
    }
  }

  void add_edges_between_laps() {
    const auto tasks = static_cast<uint32_t>(graph_.tasks.size());
    const auto launches = static_cast<int64_t>(queue_.size());
    for (int64_t i = 0; i < launches; ++i) {
      const int64_t laps = (std::max<int64_t>(kLaunchQueueDepth - i, 0) + launches - 1) / launches;
      const QueueEntry& earlier = queue_[static_cast<size_t>(i - kLaunchQueueDepth + laps * launches)];
      const QueueEntry& own = queue_[static_cast<size_t>(i)];
      if (laps <= (graph_.repeats ? 2 : 0))
        graph_.edges[own.edge].distance = static_cast<uint32_t>(laps) * tasks + own.task - earlier.work;
    }
    if (!graph_.repeats || !last_host_task_) return;
    const auto first = std::ranges::find_if(graph_.tasks, &Task::on_host);
    graph_.edges[first->first_edge].distance =
        tasks + static_cast<uint32_t>(first - graph_.tasks.begin()) - *last_host_task_;
    for (const auto& [task, edge, stream] : from_last_lap_) {
      if (const std::optional<uint32_t> last = waits_.latest_on(stream).task)
        graph_.edges[edge].distance = tasks + task - *last;
    }
  }

  struct QueueEntry {
    uint32_t task = 0;
    size_t edge = 0;
    uint32_t work = 0;
  };
  struct EdgeFromLastLap {
    uint32_t task = 0;
    size_t edge = 0;
    StreamId stream;
  };

  const ProcessAttribution& source_;
  BuiltGraph built_;
  Graph& graph_ = built_.graph;
  std::vector<HostActivity> activities_;
  StreamWaits waits_;
  std::vector<const PlacedEvent*> work_;
  Nanos usual_call_ = kUsualCall;

  Nanos cursor_{};  // the host's tasks cover the time before this
  size_t activity_ = 0;
  std::optional<uint32_t> last_host_task_;
  Nanos last_work_start_{};
  std::vector<QueueEntry> queue_;
  std::vector<EdgeFromLastLap> from_last_lap_;
  std::vector<Nanos> launch_delays_;
  std::vector<Nanos> queued_delays_;
  std::vector<Nanos> graph_delays_;
};

}  // namespace

BuiltGraph build_graph(const Names& names, const ProcessAttribution& source, const ReplayedSteps& steps) {
  return GraphBuilder(names, source, steps).take();
}

}  // namespace torchprof
