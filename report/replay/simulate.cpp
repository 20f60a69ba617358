#include "report/replay/simulate.h"

#include <algorithm>

namespace torchprof {

Simulation::Simulation(const Graph& graph, const Timing& timing, size_t laps)
    : graph_(graph), timing_(timing), laps_(laps) {
  ends_.reserve(laps * graph.tasks.size());
}

size_t Simulation::laps_for(const Graph& graph) {
  if (!graph.repeats || !graph.has_device_work) return 1;
  return graph.steps >= 3 ? 2 : 3;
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
  simulation.finish();
  return simulation.step_time();
}

}  // namespace torchprof
