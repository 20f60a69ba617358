#include "report/read/recording/recorded_memory.h"

namespace torchprof {
namespace {

Device device_of(const RecordHead& head) {
  return {static_cast<uint8_t>(head.value), static_cast<int8_t>(head.value >> 8)};
}

class Converter {
 public:
  Converter(const Recording& recording, const ClockLine& clock, const StackIndices& stacks)
      : recording_(recording), clock_(clock), stacks_(stacks) {}

  [[nodiscard]] MemoryMoment moment(const MemoryState& state) const {
    const auto thread = recording_.threads.find(state.thread);
    return {clock_.unix_time(std::max(state.time, recording_.info.header.first_anchor.ticks)),
            thread != recording_.threads.end() ? thread->second.tid : 0,
            std::max<int64_t>(state.allocated, 0), std::max<int64_t>(state.reserved, 0),
            stacks_[state.stack]};
  }

  [[nodiscard]] MemoryCensus peak(const MemoryDeviceRecord& device) const {
    MemoryCensus census{moment(device.peak)};
    for (const MemorySiteRecord& site : recording_.memory.sites) {
      const auto [bytes, blocks] = site.at_peak(device.peak_number);
      if (site.head.value == device.head.value && bytes > 0)
        census.holdings.push_back({stacks_[site.stack], bytes, blocks});
    }
    drop_torn_holdings(census);
    return census;
  }

  [[nodiscard]] OutOfMemory failure(const OutOfMemoryRecord& record) const {
    OutOfMemory failure{{moment(record.state)}, record.requested};
    for (const auto& [stack, blocks, bytes] : record.largest_sites) {
      if (bytes > 0) failure.holdings.push_back({stacks_[stack], bytes, blocks});
    }
    drop_torn_holdings(failure);
    return failure;
  }

  void add_levels(const MemoryDeviceRecord& device, std::vector<MemoryLevel>& levels) const {
    for (size_t i = 0; i < device.slices.size(); ++i) {
      const MemorySlice& slice = device.slices[i];
      if (slice.max_allocated < 0) continue;
      levels.push_back({clock_.unix_time(device.first_slice + static_cast<int64_t>(i << device.slice_shift)),
                        slice.max_allocated, slice.last_allocated, slice.max_reserved, slice.last_reserved});
    }
  }

 private:
  // Holdings that exceed the total are a torn read: the process was updating them, or died doing so.
  static void drop_torn_holdings(MemoryCensus& census) {
    int64_t rest = census.allocated;
    for (const Holding& holding : census.holdings) {
      if ((rest -= holding.bytes) < 0) return census.holdings.clear();
    }
  }

  const Recording& recording_;
  const ClockLine& clock_;
  const StackIndices& stacks_;
};

}  // namespace

void add_memory(const Recording& recording, const ClockLine& clock, const StackIndices& stacks,
                ProcessRecord& record) {
  const Converter convert(recording, clock, stacks);
  MemoryActivity& activity = record.process.memory;
  for (const MemoryDeviceRecord& device : recording.memory.devices) {
    if (device.peak.allocated <= 0 && device.failures == 0) continue;
    DeviceMemory& memory = activity[device_of(device.head)];
    // Each program that the process ran has a peak of its own.
    if (!memory.peak || device.peak.allocated > memory.peak->allocated) memory.peak = convert.peak(device);
    memory.max_reserved = std::max(memory.max_reserved, device.max_reserved);
    memory.failure_count += device.failures;
    convert.add_levels(device, memory.levels);
  }
  for (const MemoryEventRecord& event : recording.memory.events)
    activity[device_of(event.head)].events.push_back(
        {convert.moment(event.state), event.address, event.bytes});
  for (const OutOfMemoryRecord& failure : recording.memory.failures)
    activity[device_of(failure.head)].failures.push_back(convert.failure(failure));
}

void trim_memory(ProcessRecord& record, Profile& profile) {
  Process& process = record.process;
  if (record.settings.memory && process.memory.empty() && profile.processes.empty())
    profile.notices.emplace_back("TORCHPROF_MEMORY is on, but a rank's main process allocated no tensor.");
  for (auto& [device, memory] : process.memory) {
    std::erase_if(memory.events, [&](const MemoryEvent& event) {
      return !begins_in(process.windows, {event.time, event.time});
    });
    std::ranges::stable_sort(memory.events, {}, &MemoryEvent::time);
  }
}

}  // namespace torchprof
