#include "report/replay/simulate.h"

#include <algorithm>

namespace torchprof {

Simulation::Simulation(const Graph& graph, const Timing& timing, size_t laps)
    : graph_(graph), timing_(timing), laps_(laps) {
  ends_.reserve(laps * graph.tasks.size());
}

size_t Simulation::laps_for(const Graph& graph) {
  if (!graph.repeats || !graph.has_device_work) return 1;
  return graph.steps >= 2 ? 2 : 3;
}

Nanos Simulation::next_start() const {
  Nanos start{};
  each_cause(done(), next_, [&](const Cause& cause) { start = std::max(start, cause.ready); });
  return start;
}

void Simulation::end_next_at(Nanos end) {
  ends_.push_back(end);
  latest_ = std::max(latest_, end);
  if (++next_ < graph_.tasks.size()) return;
  next_ = 0;
  lap_ends_.push_back(latest_);
}

void Simulation::run_all() {
  const size_t count = graph_.tasks.size();
  ends_.resize(laps_ * count);
  Nanos* const ends = ends_.data();
  const Task* const tasks = graph_.tasks.data();
  const TaskTiming* const timings = timing_.tasks.data();
  Nanos latest{};
  Nanos host{};  // when its previous task ended
  for (size_t first = 0; first < ends_.size(); first += count) {
    for (size_t i = 0; i < count; ++i) {
      const bool on_host = tasks[i].on_host();
      Nanos start = on_host ? host : Nanos();
      // Most tasks are the host's, and follow only its previous one.
      if (!on_host || tasks[i].edge_count > 1)
        each_cause(first + i, i, [&](const Cause& cause) { start = std::max(start, cause.ready); });
      const Nanos end = ends[first + i] = start + timings[i].length;
      host = on_host ? end : host;
      latest = std::max(latest, end);
    }
    lap_ends_.push_back(latest);
  }
}

Nanos Simulation::lap_time() const {
  return lap_ends_.size() < 2 ? Nanos() : lap_ends_.back() - lap_ends_[lap_ends_.size() - 2];
}

Nanos Simulation::step_time() const {
  return std::max({scaled(lap_time(), timing_.scale / graph_.steps) + timing_.stall, timing_.least_step,
                   timing_.data_period});
}

std::optional<Simulation::Cause> Simulation::last_cause(size_t task) const {
  std::optional<Cause> last;
  each_cause(task, task % graph_.tasks.size(), [&](const Cause& cause) {
    if (!last || cause.ready > last->ready) last = cause;
  });
  return last;
}

Nanos step_time(const Graph& graph, const Timing& timing) {
  Simulation simulation(graph, timing, Simulation::laps_for(graph));
  simulation.run_all();
  return simulation.step_time();
}

}  // namespace torchprof
