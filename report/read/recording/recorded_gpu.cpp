#include "report/read/recording/recorded_gpu.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/io/readable.h"
#include "report/model/find_launch.h"
#include "report/prepare/gpu_facts.h"
#include "report/read/recording/graph_replays.h"
#include "report/read/recording/launch_spans.h"
#include "report/symbolize/demangle.h"

namespace torchprof {
namespace {

// How long work is assumed to wait in a GPU queue after CUPTI has delivered its launch record.
constexpr std::chrono::seconds kQueueTime(1);

class GpuNames {
 public:
  GpuNames(const Recording& recording, Names& names) : recording_(recording), names_(names) {}

  NameIndex of(const RecordHead& head) {
    const auto [entry, added] = indices_.try_emplace(NameId{head.value});
    if (added)
      entry->second = names_.intern(demangled(recording_.names.at(entry->first).text), SpanKind::kOperator);
    return entry->second;
  }

  // Only older recordings name a node's operator directly.
  std::optional<NameIndex> operator_of(uint64_t node) {
    const auto& nodes = recording_.gpu.graph_nodes;
    const auto found = nodes.find(original_node(recording_.gpu, node));
    if (found == nodes.end() || !recording_.names.contains(NameId{found->second.head.value}))
      return std::nullopt;
    return of(found->second.head);
  }

 private:
  const Recording& recording_;
  Names& names_;
  std::unordered_map<NameId, NameIndex> indices_;
};

// Parses zero-terminated keys and values. Some PyTorch versions put quotes around text values.
Arguments arguments_of(std::string_view text) {
  Arguments arguments;
  const auto parts = split(text, '\0');
  for (size_t i = 0; i + 1 < parts.size(); i += 2) {
    std::string_view value = parts[i + 1];
    const bool quoted = value.size() >= 2 && value.front() == '"' && value.back() == '"';
    if (quoted) value = value.substr(1, value.size() - 2);
    const auto number =
        quoted || parts[i] == "Process Group Name" ? std::nullopt : parse_number<int64_t>(value);
    arguments.push_back(
        {valid_utf8(parts[i]), number ? std::to_string(*number) : valid_utf8(value), !number});
  }
  std::ranges::sort(arguments, {}, &Argument::key);
  return arguments;
}

DeviceProperties properties_of(const DeviceRecord& device) {
  const auto id = static_cast<int32_t>(device.head.value);
  const std::string name = valid_utf8(field_text(device.name));
  const uint64_t bytes = device.memory_bytes;
  const auto& a = device.attributes;  // in the order of the fields of DeviceProperties
  return {id, name, bytes, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]};
}

void add_calls(const Recording& recording, const ClockLine& clock, GpuNames& names,
               std::vector<CudaCall>& all) {
  std::vector<CudaCall> calls;
  for (const CudaCallRecord& call : recording.gpu.calls) {
    const Interval time = unix_interval(clock, call.time);
    const uint8_t kind = std::min(call.head.flags, static_cast<uint8_t>(CallKind::kOverhead));
    calls.push_back({time, names.of(call.head), static_cast<CallKind>(kind), call.tid, call.correlation,
                     call.callback_id});
  }
  drop_nested_driver_calls(calls);
  all.insert(all.end(), calls.begin(), calls.end());
}

// Maps the correlation id of each wait for an event to the latest recording of that event.
std::unordered_map<uint32_t, AwaitedEvent> awaited_events(std::vector<EventUseRecord> uses) {
  std::ranges::sort(uses, {}, &EventUseRecord::correlation);
  std::unordered_map<uint32_t, AwaitedEvent> latest;
  std::unordered_map<uint32_t, AwaitedEvent> awaited;
  for (const EventUseRecord& use : uses) {
    if ((use.head.flags & kAwaitsEvent) == 0) {
      latest[use.head.value] = {use.stream, use.correlation};
    } else if (const auto recorded = latest.find(use.head.value); recorded != latest.end()) {
      awaited[use.correlation] = recorded->second;
    }
  }
  return awaited;
}

DeviceReading reading_of(const DeviceStateRecord& state, const ClockLine& clock) {
  const auto known = [](uint32_t value, double unit = 1) {
    return value == kNoReading ? std::nullopt : std::optional(value * unit);
  };
  DeviceReading reading{unix_interval(clock, state.time),
                        {.device = static_cast<int32_t>(state.head.value),
                         .readings = state.readings,
                         .clock_mhz = known(state.clock_mhz),
                         .watts = known(state.milliwatts, 1e-3),
                         .busy_share = known(state.busy_percent, 0.01),
                         .max_clock_mhz = known(state.max_clock_mhz),
                         .limit_watts = known(state.limit_milliwatts, 1e-3),
                         .default_limit_watts = known(state.default_limit_milliwatts, 1e-3),
                         .celsius = known(state.celsius),
                         .memory_bytes = known(state.memory_mib, 1 << 20),
                         .other_processes = known(state.other_processes)}};
  for (size_t i = 0; i < kClockLimits; ++i)
    reading.limited[i] = std::min(1.0, static_cast<double>(state.limited[i]) / state.readings);
  if (state.millijoules != 0) reading.joules = static_cast<double>(state.millijoules) / 1000;
  return reading;
}

void add_events(const Recording& recording, const ClockLine& clock, GpuNames& names,
                std::vector<DeviceEvent>& events) {
  const std::unordered_map<uint32_t, AwaitedEvent> awaited = awaited_events(recording.gpu.event_uses);
  std::map<uint32_t, uint32_t> device_of_context;
  for (const DeviceEventRecord& event : recording.gpu.events) {
    if (event.device != kNoId) device_of_context[event.context] = event.device;
  }
  for (const DeviceEventRecord& record : recording.gpu.events) {
    // A sync in a context that did no work has no known device, and nothing to wait for.
    if (record.head.flags > static_cast<uint8_t>(DeviceEventKind::kSync) ||
        !device_of_context.contains(record.context))
      continue;
    DeviceEvent& event =
        events.emplace_back(DeviceEvent{unix_interval(clock, record.time), names.of(record.head)});
    event.kind = static_cast<DeviceEventKind>(record.head.flags);
    event.device =
        static_cast<int32_t>(record.device != kNoId ? record.device : device_of_context[record.context]);
    event.context = record.context;
    event.stream = record.stream == kNoId ? -1 : int64_t{record.stream};
    event.correlation = record.correlation;
    if (event.kind == DeviceEventKind::kKernel) {
      event.shape = {record.grid, record.block, record.registers_per_thread,
                     static_cast<uint32_t>(record.bytes)};
    } else {
      event.bytes = record.bytes;
    }
    if (const auto found = awaited.find(record.correlation);
        found != awaited.end() && event.kind == DeviceEventKind::kSync)
      event.awaited = found->second;
    event.graph = record.graph;
    event.graph_node = record.graph_node;
    if (record.graph != 0) event.captured_operator = names.operator_of(record.graph_node);
  }
}

void add_notices(const FileHeader& header, Profile& profile) {
  if (header.gpu_absence == GpuAbsence::kGpuWithoutDriver && header.cupti_version == 0) {
    profile.notices.emplace_back(
        "There is no GPU data: the host has an NVIDIA GPU, but the job cannot reach its driver.");
  }
  if (header.gpu_dropped != 0) {
    profile.notices.push_back(
        fmt::format("At least {} GPU records of process {} were dropped, so GPU totals are too low.",
                    header.gpu_dropped, header.pid));
  }
  if (header.gpu_invalid != 0) {
    profile.notices.push_back(
        fmt::format("{} GPU records of process {} had no valid times, as when work is still running at exit, "
                    "and are left out.",
                    header.gpu_invalid, header.pid));
  }
  profile.lost_events += header.gpu_dropped + header.gpu_invalid;
}

// Adds notices for the parts of the windows that have no GPU data.
void add_gaps(const ProcessRecord& record, Profile& profile) {
  const IntervalSet& windows = record.process.windows;
  const GpuActivity& gpu = record.process.gpu;
  if (!record.wanted_cupti || windows.empty()) return;
  const bool inferred = !profile.loop.steps.empty() && profile.loop.source <= StepSource::kModuleCall;
  const bool late = gpu.windows.empty() || gpu.windows.front().start > windows.front().start;
  if (inferred && late && record.settings.schedule.kind == ScheduleKind::kSteps) {
    profile.notices.emplace_back(
        "GPU data is missing from the start of the window, because the steps were inferred after the run. "
        "Set TORCHPROF_STEP to name a step marker.");
  }
  if (gpu.devices.empty() && record.process.finished) return;
  const Nanos until = record.gpu_captured.empty() ? windows.front().start : record.gpu_captured.back().end;
  const std::chrono::duration<double> missing =
      length_within(windows, {until, std::max(until, windows.back().end)});
  if (missing >= std::chrono::milliseconds(1)) {
    profile.notices.push_back(fmt::format("The last {:.3f} s that process {} recorded have no GPU data.",
                                          missing.count(), record.process.pid));
  }
}

}  // namespace

void add_gpu_activity(const Recording& recording, const ClockLine& clock, const StackIndices& stacks,
                      ProcessRecord& record, Profile& profile) {
  const FileHeader& header = recording.info.header;
  GpuActivity& gpu = record.process.gpu;
  GpuNames names(recording, profile.names);
  add_notices(header, profile);
  record.wanted_cupti |= header.cupti_version != 0 ||
                         (!recording.gpu.moments.empty() && record.settings.cuda == CudaMode::kFull);
  bool subscribed_late = false;
  for (const GpuMomentRecord& moment : recording.gpu.moments) {
    const auto what = static_cast<GpuMoment>(moment.head.flags);
    if (what == GpuMoment::kCaptureBegan)
      gpu.capturing.push_back({clock.unix_time(moment.time), clock.unix_time(recording.end)});
    if (what == GpuMoment::kCaptureEnded && !gpu.capturing.empty())
      gpu.capturing.back().end = clock.unix_time(moment.time);
    if (what != GpuMoment::kCudaStarted)
      record.cupti_touched = std::min(record.cupti_touched, clock.unix_time(moment.time));
    subscribed_late |= what == GpuMoment::kSubscribedLate;
  }
  gpu.capturing = unite(std::move(gpu.capturing));
  for (const DeviceStateRecord& state : recording.gpu.states)
    record.device_readings.push_back(reading_of(state, clock));
  for (const auto& [collective, text] : recording.gpu.collectives) {
    const auto thread = recording.threads.find(collective.thread);
    if (thread != recording.threads.end())
      gpu.collectives.push_back({thread->second.tid, clock.unix_time(collective.begin), arguments_of(text)});
  }
  if (header.gpu_from == Ticks{}) return;
  const IntervalSet pauses = unite(transformed(
      recording.gpu.pauses, [&](const GpuPauseRecord& pause) { return unix_interval(clock, pause.time); }));
  GpuActivity added;
  add_calls(recording, clock, names, added.calls);
  add_events(recording, clock, names, added.events);
  const LaunchContext context{recording, clock, stacks, record.compiled_code, record.process, profile};
  add_captured_calls(context, added);
  tie_replays_to_launches(unite(record.recorded), pauses, subscribed_late, added, profile);
  add_launch_spans(context, added);
  std::ranges::move(added.calls, std::back_inserter(gpu.calls));
  std::ranges::move(added.events, std::back_inserter(gpu.events));
  for (const DeviceRecord& device : recording.gpu.devices) gpu.devices.push_back(properties_of(device));

  // If the process was killed or is still running, records of its most recent launches have not arrived.
  Nanos until = clock.unix_time(std::max(header.gpu_until, header.gpu_from));
  if (header.sealed == Ticks{}) {
    until -= kQueueTime;
    std::ranges::sort(gpu.calls, {}, launch_order);
    for (const DeviceEvent& event : gpu.events) {
      if (const CudaCall* launch = find_launch(gpu.calls, event)) until = std::max(until, launch->end);
    }
  }
  std::ranges::copy(subtract(unite({{clock.unix_time(header.gpu_from), until}}), pauses),
                    std::back_inserter(record.gpu_captured));
}

void trim_gpu_activity(ProcessRecord& record, Profile& profile) {
  GpuActivity& gpu = record.process.gpu;
  const IntervalSet& windows = record.process.windows;
  gpu.windows = intersect(windows, record.gpu_captured);
  std::erase_if(gpu.collectives,
                [&](const Collective& collective) { return !begins_in(windows, {collective.start}); });
  std::ranges::sort(gpu.calls, {}, launch_order);

  // Work queued before a window opened has no recorded launch, and a lower id than any call in the window.
  std::vector<uint64_t> lowest(gpu.windows.size(), UINT64_MAX);
  const auto window_at = [&](Nanos time) {
    return static_cast<size_t>(std::ranges::upper_bound(gpu.windows, time, {}, &Interval::end) -
                               gpu.windows.begin());
  };
  for (const CudaCall& call : gpu.calls) {
    if (call.correlation == 0 || !begins_in(gpu.windows, call)) continue;
    lowest[window_at(call.start)] = std::min(lowest[window_at(call.start)], call.correlation);
  }
  std::erase_if(gpu.events, [&](const DeviceEvent& event) {
    if (const CudaCall* launch = find_launch(gpu.calls, event)) return !begins_in(gpu.windows, *launch);
    if (!begins_in(gpu.windows, event)) return true;
    const size_t window = window_at(event.start);
    const bool saw_all_launches = covers(record.recorded, {record.gpu_captured.front().start, event.start});
    return !saw_all_launches && event.correlation < lowest[window];
  });
  std::erase_if(gpu.calls, [&](const CudaCall& call) { return !begins_in(gpu.windows, call); });

  add_gaps(record, profile);
  if (gpu.devices.empty() && gpu.events.empty()) {
    gpu.windows.clear();  // CUDA was initialized, as by is_available(), but never used
    gpu.calls.clear();
  }
}

void check_for_missing_gpu_work(const ProcessRecord& record, Profile& profile) {
  const auto is_work = [](const DeviceEvent& event) { return event.kind != DeviceEventKind::kSync; };
  const auto explains = [](const std::string& notice) {
    return notice.find("GPU data") != std::string::npos;
  };
  if (record.settings.cuda != CudaMode::kFull || std::ranges::any_of(record.process.gpu.events, is_work) ||
      std::ranges::any_of(profile.notices, explains))
    return;
  std::vector<bool> on_gpu(profile.inputs.size());
  for (uint32_t i = 0; i < on_gpu.size(); ++i) {
    for (const Input& input : profile.inputs[InputsIndex{i}]) {
      for (const TensorShape& tensor : input.tensors)
        on_gpu[i] = on_gpu[i] || tensor.device.type == Device::kCuda;
    }
  }
  if (std::ranges::count(on_gpu, true) == 0) return;
  int64_t count = 0;
  each_span(record.process,
            [&](const Span& span) { count += on_gpu[static_cast<size_t>(span.inputs)] ? 1 : 0; });
  if (count == 0) return;
  profile.notices.push_back(
      fmt::format("There is no GPU data, although {} had inputs on a GPU. CUPTI delivered no work, and "
                  "reported no error.",
                  counted(count, "recorded operator")));
}

}  // namespace torchprof
