#include "report/analyse/gpu/devices.h"

#include <queue>

#include "report/analyse/gpu/kernels.h"
#include "report/analyse/host/steps.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

constexpr std::array kBreakdownFields = {&Breakdown::busy,          &Breakdown::idle,
                                         &Breakdown::compute,       &Breakdown::communication,
                                         &Breakdown::copies,        &Breakdown::exposed_communication,
                                         &Breakdown::exposed_copies};

class WorkIntervals {
 public:
  void add(const Work& work) {
    by_class_[static_cast<size_t>(work.kind)].push_back(work);
    all_.push_back(work);
  }

  [[nodiscard]] IntervalSet busy() const { return unite(all_); }

  [[nodiscard]] Breakdown breakdown(const IntervalSet& idle) const {
    const IntervalSet compute = unite(by_class_[0]);
    const IntervalSet communication = unite(by_class_[1]);
    Breakdown times{.busy = total_length(busy()),
                    .idle = total_length(idle),
                    .compute = total_length(compute),
                    .communication = total_length(communication),
                    .exposed_communication = total_length(subtract(communication, compute)),
                    .copies = total_length(unite(by_class_[2]))};
    times.exposed_copies = times.busy - times.compute - times.exposed_communication;
    return times;
  }

 private:
  std::array<std::vector<Interval>, 3> by_class_;
  std::vector<Interval> all_;
};

std::optional<LaunchFigures> describe_launches(const DeviceWork& work) {
  std::vector<const PlacedEvent*> firsts;  // the first device event of each launch
  for (const Work& each : work) {
    if (each.placed->launch != nullptr) firsts.push_back(each.placed);
  }
  if (firsts.empty()) return std::nullopt;
  std::ranges::stable_sort(
      firsts, {}, [](const PlacedEvent* placed) { return std::pair(placed->launched(), placed->launch); });
  const auto same_launch = [](const PlacedEvent* a, const PlacedEvent* b) { return a->launch == b->launch; };
  firsts.erase(std::unique(firsts.begin(), firsts.end(), same_launch), firsts.end());

  std::vector<Nanos> delays;
  std::vector<int64_t> depths;
  std::priority_queue<Nanos, std::vector<Nanos>, std::greater<>> waiting_until;
  for (const PlacedEvent* placed : firsts) {
    delays.push_back(std::max(placed->event->start - placed->launch->call->end, Nanos()));
    while (!waiting_until.empty() && waiting_until.top() <= placed->launched()) waiting_until.pop();
    waiting_until.push(placed->event->start);
    depths.push_back(std::ssize(waiting_until));
  }
  std::ranges::sort(delays);
  std::ranges::sort(depths);
  return LaunchFigures{firsts.size(), percentile(delays, 50),    percentile(delays, 90),
                       delays.back(), depths[depths.size() / 2], depths.back()};
}

struct DeviceExtents {
  IntervalSet span;
  IntervalSet uncaptured;  // when the device was busy with work from before a window
};

DeviceExtents find_extents(const DeviceWork& work, const IntervalSet& windows) {
  std::map<ptrdiff_t, Interval> hulls;
  std::vector<Interval> uncaptured;
  for (const Work& each : work) {
    const auto after = std::ranges::upper_bound(windows, each.placed->launched(), {}, &Interval::start);
    const ptrdiff_t window = std::max<ptrdiff_t>(after - windows.begin() - 1, 0);
    const auto [entry, first] = hulls.try_emplace(window, each);
    entry->second = hull(entry->second, each);
    const PlacedCall* launch = each.placed->launch;
    if (first && !windows.empty() &&
        (launch == nullptr || each.start - launch->call->end > kMaxDelayWhenIdle))
      uncaptured.push_back({windows[window].start, each.start});
  }
  return {unite(values_of(hulls)), unite(std::move(uncaptured))};
}

void add_steps(const Profile& profile, const DeviceWork& work, const GpuSteps& steps,
               const std::vector<StepRow>& rows, const IntervalSet& not_idle, DeviceFigures& figures) {
  std::map<const Step*, WorkIntervals> by_step;
  for (const Work& each : work) {
    if (each.placed->step != nullptr) by_step[each.placed->step].add(each);
  }
  Breakdown mean;
  std::vector<Interval> typical_idle;
  Nanos taken_until = Nanos::min();
  for (const Step* step : steps.covered()) {
    const WorkIntervals& intervals = by_step[step];
    // Steps on several threads can overlap.
    const Interval& time = rows[step - profile.loop.steps.data()].time;
    const Nanos start = std::max(time.start, taken_until);
    taken_until = std::max(start, time.end);
    const IntervalSet idle = subtract({{start, taken_until}}, not_idle);
    const Breakdown times = intervals.breakdown(idle);
    figures.steps.push_back({step->index, times});
    if (!steps.is_typical(step)) continue;
    for (const auto part : kBreakdownFields) mean.*part += times.*part;
    typical_idle.insert(typical_idle.end(), idle.begin(), idle.end());
  }
  if (steps.typical_count() == 0) return;
  for (const auto part : kBreakdownFields) mean.*part /= steps.typical_count();
  figures.step_times = mean;
  figures.recorded_step_span = mean.span();
  figures.step_idle = explain_idle(profile.names, work, unite(std::move(typical_idle)));
  for (IdleRow& row : figures.step_idle) {
    row.time /= steps.typical_count();
    for (auto& [name, time] : row.host) time /= steps.typical_count();
  }
}

}  // namespace

DeviceFigures describe_device(const Profile& profile, const DeviceWork& work, const GpuSteps& steps,
                              const std::vector<StepRow>& rows) {
  DeviceFigures figures{.device = work.front().placed->event->device,
                        .events = work.size(),
                        .launches = describe_launches(work)};
  const DeviceProperties* properties = work.front().source->process().gpu.find_device(figures.device);
  if (properties != nullptr && !properties->name.empty()) figures.name = properties->name;
  WorkIntervals intervals;
  MeanOccupancy occupancy;
  for (const Work& each : work) {
    intervals.add(each);
    occupancy.add(each);
    figures.orphans += each.placed->launch == nullptr ? 1 : 0;
  }
  figures.occupancy = occupancy.mean();
  const DeviceExtents extents = find_extents(work, gpu_windows(profile));
  const IntervalSet busy = intervals.busy();
  const IntervalSet idle = subtract(extents.span, busy);
  figures.times = intervals.breakdown(idle);
  figures.idle = explain_idle(profile.names, work, idle);
  if (!rows.empty()) add_steps(profile, work, steps, rows, unite(extents.uncaptured, busy), figures);
  return figures;
}

void fit_to_mean_step(Nanos mean_step, Nanos data_wait, DeviceFigures& device) {
  if (!device.step_times) return;
  const Nanos idle = device.step_times->idle = std::max(mean_step - device.step_times->busy, Nanos());
  std::vector<IdleRow>& rows = device.step_idle;
  const std::vector<IdleRow> recorded = rows;
  const auto time_of = [&](IdleReason reason) -> Nanos& {
    const auto row = std::ranges::find(rows, reason, &IdleRow::reason);
    return (row != rows.end() ? *row : rows.emplace_back(IdleRow{reason})).time;
  };
  time_of(IdleReason::kLoadingData) = std::min(data_wait, idle);
  const auto excess = [&] { return std::max(sum_of(rows, &IdleRow::time) - idle, Nanos()); };
  Nanos& stalled = time_of(IdleReason::kProfiler);
  take_in_proportion(excess(), {&stalled});
  std::vector<Nanos*> others;
  for (IdleRow& row : rows) {
    if (row.reason != IdleReason::kLoadingData) others.push_back(&row.time);
  }
  take_in_proportion(excess(), others);
  const Nanos unexplained = idle - sum_of(rows, &IdleRow::time);
  time_of(IdleReason::kOutsideWindows) = unexplained;
  for (size_t i = 0; i < recorded.size(); ++i) {
    for (auto& [name, time] : rows[i].host)
      time = std::chrono::duration_cast<Nanos>(time * share_of(rows[i].time, recorded[i].time));
  }
  std::erase_if(rows, [](const IdleRow& row) { return row.time <= Nanos(); });
  std::ranges::stable_sort(rows, std::greater(), &IdleRow::time);
}

}  // namespace torchprof
