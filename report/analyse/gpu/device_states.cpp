#include "report/analyse/gpu/device_states.h"

#include "report/io/readable.h"

namespace torchprof {
namespace {

using Readings = std::vector<const DeviceReading*>;
using Reading = std::optional<double> DeviceState::*;

std::optional<double> mean_reading(const Readings& readings, Reading field) {
  double sum = 0;
  double weight = 0;
  for (const DeviceReading* reading : readings) {
    const std::optional<double>& value = reading->*field;
    sum += value.value_or(0) * static_cast<double>(reading->readings);
    weight += value ? static_cast<double>(reading->readings) : 0;
  }
  return weight > 0 ? std::optional(sum / weight) : std::nullopt;
}

DeviceStateFigures combine(const Readings& readings) {
  DeviceStateFigures figures{{.device = readings.front()->device,
                              .readings = sum_of(readings, &DeviceState::readings),
                              .joules = 0}};
  for (const Reading field : {&DeviceState::clock_mhz, &DeviceState::watts, &DeviceState::busy_share})
    figures.*field = mean_reading(readings, field);
  for (const DeviceReading* reading : readings) {
    for (const Reading field :
         {&DeviceState::max_clock_mhz, &DeviceState::limit_watts, &DeviceState::default_limit_watts,
          &DeviceState::celsius, &DeviceState::memory_bytes, &DeviceState::other_processes})
      figures.*field = std::max(figures.*field, reading->*field);
    for (size_t i = 0; i < kClockLimits; ++i)
      figures.limited[i] += reading->limited[i] * static_cast<double>(reading->readings) /
                            static_cast<double>(figures.readings);
    figures.measured += reading->length();
    figures.joules =
        figures.joules && reading->joules ? std::optional(*figures.joules + *reading->joules) : std::nullopt;
  }
  return figures;
}

}  // namespace

std::vector<DeviceStateFigures> describe_device_states(const Profile& profile,
                                                       const std::vector<StepRow>& steps) {
  Interval loop = kNoTime;
  for (const StepRow& step : steps) {
    if (step.length && !step.warmup) loop = hull(loop, step.time);
  }
  std::map<int32_t, std::array<Readings, 2>> by_device;  // all the readings, and those in the loop
  for (const DeviceReading& reading : profile.device_readings) {
    by_device[reading.device][0].push_back(&reading);
    if (reading.start >= loop.start && reading.end <= loop.end)
      by_device[reading.device][1].push_back(&reading);
  }
  std::vector<DeviceStateFigures> all;
  for (const auto& [device, readings] : by_device) {
    const bool in_loop = !readings[1].empty();
    DeviceStateFigures& figures = all.emplace_back(combine(readings[in_loop ? 1 : 0]));
    figures.in_loop = in_loop;
    const IntervalSet measured =
        unite(transformed(readings[1], [](const DeviceReading* reading) { return Interval(*reading); }));
    const double count = sum_of(steps, [&](const StepRow& step) {
      return share_of(length_within(measured, step.time), step.time.length());
    });
    if (figures.joules && count > 0) figures.joules_per_step = *figures.joules / count;
  }
  return all;
}

std::optional<double> watched_busy_share(const std::optional<LoopFigures>& loop,
                                         const std::vector<DeviceStateFigures>& states) {
  if (!loop || !loop->gpu_lead) return std::nullopt;
  // With a whole step queued behind the one that is running, the GPU never waits for the host.
  if (loop->gpu_lead > loop->mean()) return 1;
  std::optional<double> busiest;
  for (const DeviceStateFigures& state : states) {
    if (state.in_loop) busiest = std::max(busiest, state.busy_share);
  }
  return busiest;
}

}  // namespace torchprof
