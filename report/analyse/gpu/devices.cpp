#include "report/analyse/gpu/devices.h"

#include "report/analyse/gpu/kernels.h"
#include "report/model/occupancy.h"

namespace torchprof {
namespace {

// A window's first work that waited longer than this was queued behind work that was not captured.
constexpr std::chrono::milliseconds kMaxDelayWhenIdle(1);

constexpr std::array kParts = {&Breakdown::busy,          &Breakdown::idle,
                               &Breakdown::compute,       &Breakdown::communication,
                               &Breakdown::copies,        &Breakdown::exposed_communication,
                               &Breakdown::exposed_copies};

class DeviceTally {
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

struct Extents {
  IntervalSet span;
  IntervalSet unseen;  // when the device was busy with work from before a window
};

Extents find_extents(const DeviceWork& work, const IntervalSet& windows) {
  std::map<ptrdiff_t, Interval> hulls;
  std::vector<Interval> unseen;
  for (const Work& each : work) {
    const auto after = std::ranges::upper_bound(windows, each.placed->launched(), {}, &Interval::start);
    const ptrdiff_t window = std::max<ptrdiff_t>(after - windows.begin() - 1, 0);
    const auto [entry, first] = hulls.try_emplace(window, each);
    entry->second = hull(entry->second, each);
    const PlacedCall* launch = each.placed->launch;
    if (first && !windows.empty() &&
        (launch == nullptr || each.start - launch->call->end > kMaxDelayWhenIdle))
      unseen.push_back({windows[window].start, each.start});
  }
  std::vector<Interval> span;
  span.reserve(hulls.size());
  for (const auto& [window, extent] : hulls) span.push_back(extent);
  return {unite(std::move(span)), unite(std::move(unseen))};
}

// A step has the device from when the step before has finished with it, until it and its work have ended.
void add_steps(const Names& names, const DeviceWork& work, const GpuSteps& steps, const IntervalSet& not_idle,
               DeviceFigures& figures) {
  std::map<const Step*, DeviceTally> tallies;
  for (const Work& each : work) {
    if (each.placed->step != nullptr) tallies[each.placed->step].add(each);
  }
  Breakdown mean;
  std::vector<Interval> typical_idle;
  Nanos taken_until = Nanos::min();
  for (const Step* step : steps.covered()) {
    const DeviceTally& tally = tallies[step];
    const IntervalSet busy = tally.busy();
    const Nanos start = std::max(step->start, taken_until);
    taken_until = std::max({start, step->end, busy.empty() ? start : busy.back().end});
    const IntervalSet idle = subtract({{start, taken_until}}, not_idle);
    const Breakdown times = tally.breakdown(idle);
    figures.steps.push_back({step->index, times});
    if (!steps.is_typical(step)) continue;
    for (const auto part : kParts) mean.*part += times.*part;
    typical_idle.insert(typical_idle.end(), idle.begin(), idle.end());
  }
  if (steps.typical_count() == 0) return;
  for (const auto part : kParts) mean.*part /= steps.typical_count();
  figures.step_times = mean;
  figures.step_idle = explain_idle(names, work, unite(std::move(typical_idle)));
  for (IdleRow& row : figures.step_idle) {
    row.time /= steps.typical_count();
    for (auto& [name, time] : row.host) time /= steps.typical_count();
  }
}

}  // namespace

DeviceFigures describe_device(const Profile& profile, const DeviceWork& work, const GpuSteps& steps) {
  DeviceFigures figures{.device = work.front().placed->event->device,
                        .events = work.size(),
                        .launches = describe_launches(work)};
  const DeviceProperties* properties = find_device(work.front().source->process().gpu, figures.device);
  if (properties != nullptr && !properties->name.empty()) figures.name = properties->name;
  DeviceTally tally;
  MeanOccupancy occupancy;
  for (const Work& each : work) {
    tally.add(each);
    occupancy.add(each);
    figures.orphans += each.placed->launch == nullptr ? 1 : 0;
  }
  figures.occupancy = occupancy.mean();
  Extents extents = find_extents(work, gpu_windows(profile));
  const IntervalSet busy = tally.busy();
  const IntervalSet idle = subtract(extents.span, busy);
  figures.times = tally.breakdown(idle);
  figures.idle = explain_idle(profile.names, work, idle);
  extents.unseen.insert(extents.unseen.end(), busy.begin(), busy.end());
  add_steps(profile.names, work, steps, unite(std::move(extents.unseen)), figures);
  return figures;
}

}  // namespace torchprof
