// Replays a graph: each task starts as soon as its causes allow. The step's time is taken from the last lap,
// by when the host has gained whatever lead it can.
#pragma once

#include <optional>

#include "report/replay/graph.h"

namespace torchprof {

// Tasks are numbered across the laps: task `i` of lap `n` is `n * graph.tasks.size() + i`.
class Simulation {
 public:
  struct Cause {
    size_t task = 0;
    EdgeKind kind{};
    Nanos ready{};  // the cause's end, plus the edge's delay
  };

  Simulation(const Graph& graph, const Timing& timing, size_t laps);
  // The number of laps after which steps repeat exactly.
  static size_t laps_for(const Graph& graph);

  [[nodiscard]] size_t done() const { return ends_.size(); }
  [[nodiscard]] bool is_finished() const { return done() == laps_ * graph_.tasks.size(); }
  [[nodiscard]] size_t next_task() const { return next_; }
  [[nodiscard]] Nanos next_start() const;
  void end_next_at(Nanos end);
  void run_next() { end_next_at(next_start() + timing_.tasks[next_].length); }
  // Runs all tasks, much faster than one by one. None may have run yet.
  void run_all();

  // These describe the tasks that have run.
  [[nodiscard]] Nanos end_of(size_t task) const { return ends_[task]; }
  [[nodiscard]] Nanos lap_time() const;  // of the last lap
  [[nodiscard]] Nanos step_time() const;
  // The cause that let the task start.
  [[nodiscard]] std::optional<Cause> last_cause(size_t task) const;

  // `position` is the task's index in the graph.
  void each_cause(size_t task, size_t position, auto visit) const {
    const TaskTiming& own = timing_.tasks[position];
    for (const Edge& edge : graph_.edges_of(graph_.tasks[position])) {
      if (edge.distance == 0 || edge.distance > task || (edge.kind == EdgeKind::kWait && !own.waits) ||
          (edge.kind == EdgeKind::kQueue && own.removed))
        continue;
      const Nanos delay = own.removed                      ? Nanos()
                          : edge.kind == EdgeKind::kLaunch ? graph_.delays.launch
                          : edge.kind != EdgeKind::kStream ? Nanos()
                          : own.in_graph                   ? graph_.delays.in_graph
                                                           : graph_.delays.queued;
      visit(Cause{task - edge.distance, edge.kind, ends_[task - edge.distance] + delay});
    }
  }

 private:
  const Graph& graph_;
  const Timing& timing_;
  size_t laps_;
  size_t next_ = 0;
  std::vector<Nanos> ends_;
  Nanos latest_{};
  std::vector<Nanos> lap_ends_ = {Nanos()};
};

Nanos step_time(const Graph& graph, const Timing& timing);

}  // namespace torchprof
