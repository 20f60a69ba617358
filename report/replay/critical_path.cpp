#include "report/replay/critical_path.h"

#include <algorithm>
#include <numeric>

#include "report/analyse/samples/sampled_lines.h"
#include "report/io/readable.h"
#include "report/model/kernel_names.h"
#include "report/replay/simulate.h"
#include "report/replay/task_origin.h"

namespace torchprof {
namespace {

constexpr size_t kMaxPathRows = 200;

// A task's time on the path in one lap, and the delays before it.
struct OnPath {
  Nanos time{};
  Nanos launch_delay{};
  Nanos queue_delay{};
};

// Follows the last cause of each task back from the end of the simulation, for the length of a lap.
std::vector<OnPath> follow_path(const Graph& graph, const Timing& timing, const Simulation& simulation) {
  const size_t count = graph.tasks.size();
  std::vector<OnPath> path(count);
  if (count == 0) return path;
  size_t task = simulation.done() - 1;
  for (size_t i = simulation.done() - count; i < simulation.done(); ++i) {
    if (simulation.end_of(i) >= simulation.end_of(task)) task = i;
  }
  Nanos left = simulation.lap_time();
  const auto take = [&](Nanos time) {
    const Nanos taken = std::min(time, left);
    left -= taken;
    return taken;
  };
  while (left > Nanos()) {
    OnPath& own = path[task % count];
    own.time += take(timing.tasks[task % count].length);
    const std::optional<Simulation::Cause> cause = simulation.last_cause(task);
    if (!cause) break;
    (cause->kind == EdgeKind::kLaunch ? own.launch_delay : own.queue_delay) +=
        take(cause->ready - simulation.end_of(cause->task));
    task = cause->task;
  }
  return path;
}

std::vector<OnPath> follow_path(const Graph& graph, const Timing& timing) {
  Simulation simulation(graph, timing, Simulation::laps_for(graph));
  simulation.run_all();
  return follow_path(graph, timing, simulation);
}

// Slack is measured in the last lap but one, so that no task is urgent only because the simulation ends.
std::vector<Nanos> measure_slack(const Graph& graph, const Timing& timing) {
  const size_t count = graph.tasks.size();
  if (!graph.has_device_work) return std::vector<Nanos>(count);
  const size_t laps = graph.repeats ? 3 : 1;
  Simulation simulation(graph, timing, laps);
  simulation.run_all();
  Nanos end{};
  for (size_t i = 0; i < simulation.done(); ++i) end = std::max(end, simulation.end_of(i));
  std::vector<Nanos> slack(simulation.done(), Nanos::max());
  for (size_t task = simulation.done(); task-- > laps / 2 * count;) {
    slack[task] = std::min(slack[task], end - simulation.end_of(task));
    const Nanos latest_start = simulation.end_of(task) + slack[task] - timing.tasks[task % count].length;
    simulation.each_cause(task, task % count, [&](const Simulation::Cause& cause) {
      slack[cause.task] = std::min(slack[cause.task], latest_start - cause.ready);
    });
  }
  const auto first = slack.begin() + static_cast<ptrdiff_t>(laps / 2 * count);
  return {first, first + static_cast<ptrdiff_t>(count)};
}

PathKind path_kind_of(TaskKind kind) {
  if (kind == TaskKind::kUnseenWork) return PathKind::kGap;
  if (kind == TaskKind::kCommunication || kind == TaskKind::kHostCommunication)
    return PathKind::kCommunication;
  return kind == TaskKind::kKernel ? PathKind::kKernel
         : kind == TaskKind::kCopy ? PathKind::kCopy
                                   : PathKind::kHost;
}

std::string name_of_task(const Names& names, TaskKind kind, std::optional<NameIndex> name) {
  if (kind == TaskKind::kUnseenWork) return "inside a CUDA graph";
  if (!name) return "outside operators";
  const std::string& text = names[*name].text;
  if (kind == TaskKind::kFetch) return "data loading";
  return kind == TaskKind::kKernel || kind == TaskKind::kCommunication
             ? short_kernel_name(text)
             : short_name(without_engine_prefix(text));
}

class PathTotaller {
 public:
  explicit PathTotaller(const Replay& replay)
      : replay_(replay), stacks_(replay.profile().stacks), modules_(stacks_.module_count()) {}

  void add(size_t task, const OnPath& on_path, Nanos slack) {
    const TaskKind kind = replay_.graph().tasks[task].kind;
    const TaskOrigin origin = origin_of_task(replay_, task);
    const auto add_slack = [&](Slack& total) {
      total = {total.critical + on_path.time, std::min(total.least, slack)};
    };
    if (origin.users_line != nullptr) add_slack(lines_[origin.users_line]);
    if (origin.name && replay_.source_of(task).work != nullptr) add_slack(kernels_[*origin.name]);
    launch_delays_ += on_path.launch_delay;
    queue_delays_ += on_path.queue_delay;
    if (on_path.time == Nanos()) return;
    rows_[{kind, origin.name, origin.operator_name, origin.own_line}] += on_path.time;
    modules_[static_cast<size_t>(origin.module)] += on_path.time;
  }

  CriticalPath finish(Nanos own_cost) {
    CriticalPath path;
    const Names& names = replay_.profile().names;
    const auto add_slack = [&](Slack& total, const Slack& more) {
      total = {total.critical + per_step(more.critical), std::min({total.least, more.least, replay_.step()})};
    };
    for (const auto& [name, slack] : kernels_) add_slack(path.kernels[names[name].text], slack);
    for (const auto& [frame, slack] : lines_) add_slack(path.lines[{frame->file, frame->line}], slack);
    for (auto i = static_cast<uint32_t>(modules_.size()); i-- > 1;) {
      const Module& module = stacks_[ModuleIndex{i}];
      modules_[static_cast<size_t>(module.parent)] += modules_[i];
      path.modules[module.full_path()] += per_step(modules_[i]);
    }
    path.rows = merged_rows();
    const auto add_gap = [&](const char* name, Nanos time) {
      if (time > Nanos()) path.rows.push_back({PathKind::kGap, name, "", std::nullopt, time});
    };
    add_gap("launch latency", per_step(launch_delays_));
    add_gap("between queued kernels", per_step(queue_delays_));
    // A rest of a few nanoseconds comes from rounding.
    const Nanos rest = replay_.step() - sum_of(path.rows, &PathRow::time);
    if (rest > std::chrono::microseconds(1) || path.rows.empty()) {
      add_gap("not in the replayed steps", rest);
    } else {
      path.rows.front().time += rest;
    }
    add_gap("the profiler's own cost", own_cost);
    std::ranges::stable_sort(path.rows, std::greater(), &PathRow::time);
    return path;
  }

 private:
  // No task is shown as longer than it was.
  [[nodiscard]] Nanos per_step(Nanos total) const {
    return scaled(replay_.per_step(total), std::min(replay_.timing().scale, 1.0));
  }

  [[nodiscard]] std::vector<PathRow> merged_rows() const {
    const Names& names = replay_.profile().names;
    std::map<std::tuple<PathKind, std::string, std::string, std::string, int>, PathRow> merged;
    for (const auto& [key, time] : rows_) {
      const auto& [kind, name, operator_name, line] = key;
      const PathRow row{path_kind_of(kind), name_of_task(names, kind, name),
                        operator_name ? short_name(without_engine_prefix(names[*operator_name].text)) : "",
                        line != nullptr ? std::optional(*line) : std::nullopt};
      merged
          .try_emplace({row.kind, row.name, row.operator_name, line != nullptr ? line->file : "",
                        line != nullptr ? line->line : 0},
                       row)
          .first->second.time += per_step(time);
    }
    std::vector<PathRow> rows = values_of(merged);
    std::ranges::stable_sort(rows, std::greater(), &PathRow::time);
    std::map<PathKind, Nanos> others;
    for (; rows.size() > kMaxPathRows; rows.pop_back()) others[rows.back().kind] += rows.back().time;
    for (const auto& [kind, time] : others) rows.push_back({kind, "(others)", "", std::nullopt, time});
    return rows;
  }

  const Replay& replay_;
  const Stacks& stacks_;
  std::map<std::tuple<TaskKind, std::optional<NameIndex>, std::optional<NameIndex>, const Frame*>, Nanos>
      rows_;
  std::unordered_map<NameIndex, Slack> kernels_;
  std::unordered_map<const Frame*, Slack> lines_;
  std::vector<Nanos> modules_;
  Nanos launch_delays_{};
  Nanos queue_delays_{};
};

}  // namespace

CriticalPath find_critical_path(const Replay& replay, Nanos own_cost_in_mean) {
  if (replay.graph().tasks.empty() || !replay.has_steps()) return {};
  const std::vector<OnPath> path = follow_path(replay.graph(), replay.timing());
  const std::vector<Nanos> slack = measure_slack(replay.graph(), replay.timing());
  PathTotaller totaller(replay);
  for (size_t task = 0; task < path.size(); ++task)
    totaller.add(task, path[task], path[task].time > Nanos() ? Nanos() : slack[task]);
  return totaller.finish(own_cost_in_mean);
}

std::vector<PathStretch> path_within(const Replay& replay, const Interval& time) {
  const Graph& graph = replay.graph();
  if (!graph.has_device_work || !covers(replay.steps().time, time)) return {};
  const std::vector<OnPath> path = follow_path(graph, replay.timing());
  std::vector<PathStretch> stretches;
  std::optional<PathKind> previous;
  for (size_t i = 0; i < path.size(); ++i) {
    const Task& task = graph.tasks[i];
    const PlacedCall* call = replay.source_of(i).call;
    if (path[i].time == Nanos() || !time.contains(call != nullptr ? call->call->start : task.recorded.start))
      continue;
    const PathKind kind = path_kind_of(task.kind);
    if (std::exchange(previous, kind) == kind && stretches.back().on_host == task.on_host()) {
      stretches.back().end = std::max(stretches.back().end, task.recorded.end);
    } else {
      stretches.push_back(
          {task.recorded, task.on_host(), std::string(kPathKindNames.at(static_cast<size_t>(kind)))});
    }
  }
  return stretches;
}

std::string_view limit_of(const Graph& graph, const Timing& timing) {
  Simulation simulation(graph, timing, Simulation::laps_for(graph));
  simulation.run_all();
  if (simulation.step_time() == timing.data_period) return "data loading";
  if (simulation.step_time() == timing.least_step) return "the GPU";
  const std::vector<OnPath> path = follow_path(graph, timing, simulation);
  std::map<std::string_view, Nanos> totals = {
      {"time outside the replayed steps", scaled(timing.stall, graph.steps)}};
  for (size_t i = 0; i < path.size(); ++i) {
    constexpr auto kLimits = std::to_array<std::string_view>(
        {"the host", "the GPU", "copying", "communication", "pauses inside CUDA graphs"});
    const TaskKind kind = graph.tasks[i].kind;
    totals[kind == TaskKind::kFetch ? "data loading"
           : kind == TaskKind::kOperator && !graph.has_device_work
               ? "the operators"
               : kLimits.at(static_cast<size_t>(path_kind_of(kind)))] += path[i].time;
  }
  return largest_entry(totals).first;
}

}  // namespace torchprof
