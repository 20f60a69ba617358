#include "report/analyse/memory/memory.h"

#include "report/analyse/memory/memory_holders.h"

namespace torchprof {
namespace {

using MemoryEvents = std::span<const MemoryEvent>;

constexpr int64_t kSlices = 240;
constexpr size_t kMaxMemorySteps = 200;
constexpr size_t kMaxOperators = 30;
constexpr size_t kMaxFailures = 4;
constexpr size_t kMaxHelpers = 8;

MemoryEvents events_until(MemoryEvents events, Nanos time) {
  return {events.begin(), std::ranges::upper_bound(events, time, {}, &MemoryEvent::time)};
}

MemoryEvents events_within(MemoryEvents events, const Interval& time) {
  events = events_until(events, time.end);
  return {std::ranges::lower_bound(events, time.start, {}, &MemoryEvent::time), events.end()};
}

struct AllocatorLevel {
  int64_t allocated = 0;
  int64_t reserved = 0;  // 0 if unknown

  void raise_to(const AllocatorLevel& other) {
    *this = {std::max(allocated, other.allocated), std::max(reserved, other.reserved)};
  }
};

// Returns the memory in use at `time`, which is known only if the window around `time` has an event.
std::optional<AllocatorLevel> level_at(MemoryEvents events, const IntervalSet& windows, Nanos time) {
  const Interval* window = window_at(windows, time);
  if (window == nullptr || (events = events_within(events, *window)).empty()) return std::nullopt;
  if (const MemoryEvents past = events_until(events, time); !past.empty())
    return AllocatorLevel{past.back().allocated, past.back().reserved};
  return AllocatorLevel{std::max<int64_t>(events.front().allocated - events.front().bytes, 0)};
}

std::optional<AllocatorLevel> highest_in(MemoryEvents events, const IntervalSet& windows,
                                         const Interval& time) {
  std::optional<AllocatorLevel> highest = level_at(events, windows, time.start);
  for (const MemoryEvent& event : events_within(events, time)) {
    if (!highest) highest.emplace();
    highest->raise_to({event.allocated, event.reserved});
  }
  return highest;
}

// Divides `time` into kSlices equal slices, and calls `highest` on each in order to get its peak.
template <typename Highest>
MemorySeries sample_series(const Interval& time, Nanos origin, Highest highest) {
  MemorySeries series{{time.start - origin, time.end - origin}};
  const auto edge = [&](int64_t i) {
    return time.start + time.length() / kSlices * i + time.length() % kSlices * i / kSlices;
  };
  bool has_reserve = false;
  for (int64_t i = 0; i < kSlices; ++i) {
    const std::optional<AllocatorLevel> level = highest(Interval{edge(i), edge(i + 1)});
    const bool reserves = level && level->reserved > 0;
    series.allocated.push_back(level ? std::optional(level->allocated) : std::nullopt);
    series.reserved.push_back(reserves ? std::optional(level->reserved) : std::nullopt);
    has_reserve |= reserves;
  }
  if (!has_reserve) series.reserved.clear();
  return series;
}

MemorySeries series_of_events(const Profile& profile, MemoryEvents events, const Interval& time) {
  return sample_series(time, profile.life.start, [&](const Interval& slice) {
    return highest_in(events, profile.main().windows, slice);
  });
}

// The series ends at the last change, because a process can take long to exit after freeing its tensors.
MemorySeries series_of_levels(const Profile& profile, const DeviceMemory& memory) {
  const std::vector<MemoryLevel>& levels = memory.levels;
  const Interval time =
      hull({profile.life.start,
            profile.main().windows.empty() ? profile.life.start : profile.main().windows.back().end},
           {levels.front().start, std::max(levels.back().start, memory.peak->time)});
  auto next = levels.begin();
  AllocatorLevel last;
  return sample_series(time, profile.life.start, [&](const Interval& slice) {
    AllocatorLevel highest = last;
    for (; next != levels.end() && next->start <= slice.end; ++next) {
      highest.raise_to({next->max_allocated, next->max_reserved});
      last = {next->last_allocated, next->last_reserved};
    }
    return highest;
  });
}

void add_steps(const Profile& profile, MemoryEvents events, DeviceMemoryFigures& figures) {
  const IntervalSet& windows = profile.main().windows;
  std::vector<StepMemory> rows;
  const Step* highest = nullptr;
  int64_t max_peak = 0;
  for (const Step& step : profile.loop.steps) {
    const std::optional<AllocatorLevel> last =
        profile.recorded(step) ? level_at(events, windows, step.end) : std::nullopt;
    if (!last) continue;
    rows.push_back(
        {step.index, last->allocated, highest_in(events, windows, step).value_or(*last).allocated});
    if (rows.back().peak < max_peak) continue;
    max_peak = rows.back().peak;
    highest = &step;
  }
  if (highest == nullptr) return;
  figures.highest_step = highest->index;
  figures.step_series = series_of_events(profile, events, *highest);
  const size_t every = (rows.size() + kMaxMemorySteps - 1) / kMaxMemorySteps;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i % every == 0 || i + 1 == rows.size() || rows[i].index == highest->index)
      figures.steps.push_back(rows[i]);
  }
}

void add_operators(const Names& names, const MemoryHolders& holders, MemoryEvents events,
                   DeviceMemoryFigures& figures) {
  std::map<std::optional<NameIndex>, OperatorMemory> totals;
  for (const MemoryEvent& event : events) {
    OperatorMemory& row = totals[holders.operator_at(event)];
    row.allocations += event.bytes > 0 ? 1 : 0;
    (event.bytes > 0 ? row.allocated : row.freed) += std::abs(event.bytes);
  }
  std::vector<OperatorMemory>& rows = figures.operators;
  for (auto& [name, row] : totals) {
    if (name) row.name = names[*name].text;
    rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const OperatorMemory& row) { return std::max(row.allocated, row.freed); });
  for (OperatorMemory& rest = figures.smaller_operators; rows.size() > kMaxOperators; rows.pop_back()) {
    rest.allocations += rows.back().allocations;
    rest.allocated += rows.back().allocated;
    rest.freed += rows.back().freed;
  }
}

void add_peak(const MemoryHolders& holders, const DeviceMemory& memory, DeviceMemoryFigures& figures) {
  const MemoryEvents events = memory.events;
  int64_t max_reserved = memory.max_reserved;
  size_t up_to_highest = 0;
  for (size_t i = 0; i < events.size(); ++i) {
    max_reserved = std::max(max_reserved, events[i].reserved);
    if (events[i].allocated < figures.recorded_peak.value_or(0)) continue;
    figures.recorded_peak = events[i].allocated;
    up_to_highest = i + 1;
  }
  if (max_reserved > 0) figures.max_reserved = max_reserved;
  if (memory.peak) {
    figures.peak = holders.describe(*memory.peak, events_until(events, memory.peak->time));
  } else if (up_to_highest > 0) {
    figures.peak = holders.describe({events[up_to_highest - 1]}, events.first(up_to_highest));
  } else {
    figures.peak = holders.describe(memory.failures.front(), {});
  }
}

void add_failures(const MemoryHolders& holders, const DeviceMemory& memory, DeviceMemoryFigures& figures) {
  figures.failure_count = std::max<uint64_t>(memory.failure_count, memory.failures.size());
  for (const OutOfMemory& failure : memory.failures) {
    if (figures.failures.size() + 1 < kMaxFailures || &failure == &memory.failures.back())
      figures.failures.push_back(
          {holders.describe(failure, events_until(memory.events, failure.time)), failure.requested});
  }
}

void add_history(const Profile& profile, const DeviceMemory& memory, DeviceMemoryFigures& figures) {
  if (memory.peak && !memory.levels.empty()) {
    figures.series = series_of_levels(profile, memory);
  } else if (!memory.events.empty()) {
    figures.series = series_of_events(
        profile, memory.events, hull(profile.life, {memory.events.front().time, memory.events.back().time}));
  }
  add_steps(profile, memory.events, figures);
}

}  // namespace

MemoryFigures describe_memory(const Profile& profile, const Attribution& attribution) {
  MemoryFigures all;
  for (const ProcessAttribution& of_process : attribution) {
    const Process& process = of_process.process();
    const bool is_main = &process == &profile.main();
    const MemoryHolders holders(profile, of_process);
    for (const auto& [device, memory] : process.memory) {
      if (!memory.peak && memory.events.empty() && memory.failures.empty()) continue;
      DeviceMemoryFigures& figures = (is_main ? all.main : all.helpers).emplace_back();
      figures.pid = process.pid;
      figures.device = device;
      figures.whole_run = memory.peak.has_value();
      add_peak(holders, memory, figures);
      add_failures(holders, memory, figures);
      if (!is_main) continue;
      add_history(profile, memory, figures);
      add_operators(profile.names, holders, memory.events, figures);
    }
  }
  std::ranges::stable_sort(all.main, {}, [](const DeviceMemoryFigures& row) { return row.device.is_cpu(); });
  std::ranges::stable_sort(all.helpers, std::greater(), [](const DeviceMemoryFigures& row) {
    return std::pair(row.failure_count > 0, row.peak.allocated);
  });
  all.helpers.resize(std::min(all.helpers.size(), kMaxHelpers));
  return all;
}

}  // namespace torchprof
