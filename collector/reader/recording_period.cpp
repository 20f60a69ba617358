#include "collector/reader/recording_period.h"

#include <algorithm>

namespace torchprof {
namespace {

// A sample or a sum of samples that reaches out of the period keeps its share of the time.
void clip(SampleRecord& sample, const TickInterval& period) {
  const TickInterval inside{std::max(sample.time.begin, period.begin), std::min(sample.time.end, period.end)};
  const double share = static_cast<double>(inside.end - inside.begin) /
                       static_cast<double>(std::max<int64_t>(sample.time.end - sample.time.begin, 1));
  sample.ticks = static_cast<int64_t>(static_cast<double>(sample.ticks) * share);
  sample.time = inside;
}

// Only the peak of the whole run is recorded, so a device is kept if that peak was in the period.
void keep_memory(RecordedMemory& memory, const TickInterval& period) {
  const auto is_outside = [&](Ticks time) { return time < period.begin || time > period.end; };
  std::erase_if(memory.events, [&](const auto& event) { return is_outside(event.state.time); });
  std::erase_if(memory.failures, [&](const auto& failure) { return is_outside(failure.state.time); });
  std::erase_if(memory.devices, [&](const auto& device) { return is_outside(device.peak.time); });
  for (MemoryDeviceRecord& device : memory.devices) {
    device.failures = static_cast<uint64_t>(std::ranges::count(
        memory.failures, device.head.value, [](const auto& failure) { return failure.head.value; }));
    for (size_t i = 0; i < device.slices.size(); ++i) {
      if (is_outside(device.first_slice + static_cast<int64_t>(i << device.slice_shift)))
        device.slices[i].max_allocated = -1;
    }
  }
}

}  // namespace

void keep_period(Recording& recording, const TickInterval& period) {
  const auto is_outside = [&](Ticks time) { return time < period.begin || time > period.end; };
  const auto misses = [&](const TickInterval& time) {
    return time.end <= period.begin || time.begin >= period.end;
  };
  const auto keep_begun = [&](auto&... lists) {
    (std::erase_if(lists, [&](const auto& record) { return is_outside(record.time.begin); }), ...);
  };
  keep_begun(recording.requests, recording.compilations, recording.cpu, recording.gpu.calls,
             recording.gpu.events, recording.gpu.states);
  std::erase_if(recording.spans, [&](const RecordedSpan& span) { return is_outside(span.start.begin); });
  for (RecordedSpan& span : recording.spans) span.end = span.end > period.end ? kNever : span.end;
  std::erase_if(recording.steps, [&](const RecordedStep& step) { return is_outside(step.record.end); });
  std::erase_if(recording.module_calls, [&](const ModuleCallRecord& call) { return is_outside(call.time); });
  std::erase_if(recording.evicted, misses);
  std::erase_if(recording.samples, [&](const SampleRecord& sample) { return misses(sample.time); });
  for (SampleRecord& sample : recording.samples) clip(sample, period);
  keep_memory(recording.memory, period);

  FileHeader& header = recording.info.header;
  std::erase_if(recording.windows, [&](const RecordedWindow& window) { return misses(window.time); });
  if (header.window_begin >= period.end) header.window = WindowReason::kNone;
  header.window_begin = std::max(header.window_begin, period.begin);
  for (RecordedWindow& window : recording.windows)
    window.time.begin = std::max(window.time.begin, period.begin);
  if (recording.evicted.empty()) header.evicted_events = 0;
}

}  // namespace torchprof
