#include "collector/reader/recording_limits.h"

#include <algorithm>
#include <climits>

namespace torchprof {
namespace {

constexpr std::chrono::days kMaxLifetime(1000);
constexpr std::chrono::days kMaxHeadStart(1);  // a GPU's clock may put events before the first anchor
constexpr Ticks kLastTick{uint64_t{1} << 62};
constexpr size_t kMaxChunks = (size_t{32} << 30) / kChunkBytes;
constexpr int64_t kMaxSteps = 1'000'000'000'000;
constexpr int64_t kMaxBytes = int64_t{1} << 48;
constexpr uint32_t kMaxDevices = 4096;
constexpr uint64_t kMaxSliceShift = 53;
constexpr size_t kMaxNotices = 1000;
constexpr size_t kMaxPackageFolders = 500;
constexpr size_t kMaxLibraryFolders = 16;

class Lifetime {
 public:
  explicit Lifetime(const RecordingInfo& info)
      : first_(info.header.first_anchor.ticks),
        before_(ClockLine(info.header.first_anchor, info.last_anchor).tick_count(kMaxHeadStart)),
        after_(ClockLine(info.header.first_anchor, info.last_anchor).tick_count(kMaxLifetime)) {}

  [[nodiscard]] bool has(Ticks time) const {
    return time <= kLastTick && time - first_ >= -before_ && time - first_ <= after_;
  }
  [[nodiscard]] bool has(const TickInterval& time) const {
    return has(time.begin) && has(time.end) && time.begin <= time.end;
  }
  [[nodiscard]] bool has_if_known(Ticks time) const { return time == Ticks{} || has(time); }
  [[nodiscard]] bool can_last(int64_t ticks) const { return ticks >= -after_ && ticks <= after_; }

 private:
  Ticks first_;
  int64_t before_;
  int64_t after_;
};

template <typename... Counts>
bool are_sizes(Counts... counts) {
  return ((counts >= -kMaxBytes && counts <= kMaxBytes) && ...);
}

bool is_possible(const MemoryState& state, const Lifetime& life) {
  return life.has_if_known(state.time) && are_sizes(state.allocated, state.reserved);
}

bool is_possible(const MemoryDeviceRecord& device, const Lifetime& life) {
  if (device.slice_shift > kMaxSliceShift) return false;
  for (size_t i = 0; i < device.slices.size(); ++i) {
    const MemorySlice& slice = device.slices[i];
    if (slice.max_allocated < 0) continue;
    if (!are_sizes(slice.max_allocated, slice.last_allocated, slice.max_reserved, slice.last_reserved) ||
        !life.has_if_known(device.first_slice + static_cast<int64_t>(i << device.slice_shift)))
      return false;
  }
  return is_possible(device.peak, life) && are_sizes(device.max_reserved);
}

// keep_if, keep_first and drop_from return the number of elements removed.
template <typename Records, typename Keep>
size_t keep_if(Records& records, Keep keep) {
  return std::erase_if(records, [&](const auto& record) { return !keep(record); });
}

size_t keep_first(std::vector<std::string>& texts, size_t max_count) {
  const size_t extra = texts.size() - std::min(texts.size(), max_count);
  texts.resize(texts.size() - extra);
  return extra;
}

size_t drop_from(RecordedMemory& memory, const Lifetime& life) {
  return keep_if(
             memory.events,
             [&](const auto& event) { return is_possible(event.state, life) && are_sizes(event.bytes); }) +
         keep_if(memory.devices, [&](const auto& device) { return is_possible(device, life); }) +
         keep_if(memory.sites,
                 [](const auto& site) {
                   return are_sizes(site.live.bytes, site.live.blocks, site.saved.bytes, site.saved.blocks);
                 }) +
         // The requested size is not checked, because a program may ask for any amount.
         keep_if(memory.failures, [&](const auto& failure) {
           return is_possible(failure.state, life) &&
                  std::ranges::all_of(failure.largest_sites, [](auto site) { return are_sizes(site.bytes); });
         });
}

size_t drop_from(RecordedGpu& gpu, const Lifetime& life) {
  const auto in_life = [&](const auto& record) { return life.has(record.time); };
  return keep_if(gpu.calls, in_life) + keep_if(gpu.launch_sites, in_life) + keep_if(gpu.pauses, in_life) +
         keep_if(gpu.moments, in_life) +
         keep_if(gpu.steps_done,
                 [&](const auto& step) {
                   return life.has({step.step_end, step.done});
                 }) +
         keep_if(gpu.states,
                 [&](const auto& state) {
                   return in_life(state) && state.head.value < kMaxDevices && state.readings > 0;
                 }) +
         keep_if(gpu.events,
                 [&](const auto& event) {
                   return life.has(event.time) && event.bytes <= uint64_t{kMaxBytes} &&
                          (event.device < kMaxDevices || event.device == kNoId);
                 }) +
         keep_if(gpu.collectives, [&](const auto& collective) { return life.has(collective.first.begin); }) +
         keep_if(gpu.devices, [](const auto& device) {
           return device.head.value < kMaxDevices && device.memory_bytes <= uint64_t{kMaxBytes};
         });
}

bool is_possible(const RecordedStep& step, const Lifetime& life) {
  const auto can_last = [&](const RangeTotal& total) { return life.can_last(total.ticks); };
  return step.record.index >= 0 && step.record.index <= kMaxSteps && life.has_if_known(step.record.begin) &&
         life.has(step.record.end) && (!step.totals || std::ranges::all_of(*step.totals, can_last));
}

bool is_possible(const GroupRecord& group, const Lifetime& life) {
  const auto in_life = [&](const GroupCall& call) {
    return life.has_if_known(call.begin) && life.has_if_known(call.end) && call.number <= uint64_t{kMaxSteps};
  };
  return in_life(group.message) && std::ranges::all_of(group.latest, in_life);
}

}  // namespace

bool has_possible_header(const RecordingInfo& info) {
  const FileHeader& header = info.header;
  const Anchor& first = header.first_anchor;
  if (first.ticks > kLastTick || first.unix_time < Nanos() || first.unix_time > Nanos::max() / 2)
    return false;
  const Lifetime life(info);
  const auto times = {info.last_anchor.ticks, header.sealed,   header.reaped,    header.window_begin,
                      header.step_begin,      header.gpu_from, header.gpu_until, header.created};
  return std::ranges::all_of(times, [&](Ticks time) { return life.has_if_known(time); }) &&
         header.chunk_count <= kMaxChunks && header.rank >= 0 && header.rank < INT_MAX &&
         header.step_source <= StepSource::kNamed;
}

bool drop_impossible_records(Recording& recording) {
  const Lifetime life(recording.info);
  const size_t dropped =
      keep_if(recording.names, [](const auto& name) { return name.second.kind <= SpanKind::kRange; }) +
      keep_if(recording.spans,
              [&](const auto& span) {
                return life.has(span.start.begin) && (span.end == kNever || life.has(span.end));
              }) +
      keep_if(recording.steps, [&](const auto& step) { return is_possible(step, life); }) +
      keep_if(recording.windows,
              [&](const auto& window) {
                return life.has_if_known(window.time.begin) && life.has_if_known(window.time.end);
              }) +
      keep_if(recording.evicted,
              [&](const auto& time) { return life.has(time.begin) && life.has(time.end); }) +
      keep_if(recording.groups, [&](const auto& group) { return is_possible(group.second, life); }) +
      keep_if(recording.requests, [&](const auto& request) { return life.has(request.time); }) +
      keep_if(recording.module_calls, [&](const auto& call) { return life.has(call.time); }) +
      keep_if(recording.compilations, [&](const auto& compilation) { return life.has(compilation.time); }) +
      keep_if(recording.samples,
              [&](const auto& sample) {
                return life.has(sample.time) && sample.ticks >= 0 && life.can_last(sample.ticks);
              }) +
      keep_if(recording.cpu,
              [&](const auto& reading) {
                return life.has(reading.time) &&
                       are_sizes(reading.used.count() / 1024, reading.waited.count() / 1024,
                                 reading.throttled.count() / 1024);
              }) +
      keep_first(recording.debug_variables, kMaxLibraryFolders) + drop_from(recording.gpu, life) +
      drop_from(recording.memory, life) + keep_first(recording.notices, kMaxNotices) +
      keep_first(recording.library_folders, kMaxLibraryFolders);
  keep_first(recording.package_folders, kMaxPackageFolders);
  return dropped != 0;
}

}  // namespace torchprof
