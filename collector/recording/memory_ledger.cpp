#include "collector/recording/memory_ledger.h"

#include <algorithm>

namespace torchprof {
namespace {

// Some programs catch out-of-memory errors in a loop. After this many records, the last one is overwritten,
// because the most recent error may be the fatal one.
constexpr uint64_t kFailuresKept = 4;
constexpr uint64_t kFirstSliceShift = 14;
constexpr MemorySlice kEmptySlice{.max_allocated = -1};

// Returns a pointer to the record in the mapped file, or null if there is no room.
template <typename Record>
Record* append_to_journal(RecordingWriter& recording, const Record& record) {
  return reinterpret_cast<Record*>(const_cast<RecordHead*>(recording.journal().append(record)));
}

MemorySlice merged(const MemorySlice& earlier, const MemorySlice& later) {
  if (later.max_allocated < 0) return earlier;
  return {std::max(earlier.max_allocated, later.max_allocated), later.last_allocated,
          std::max(earlier.max_reserved, later.max_reserved), later.last_reserved};
}

void add_to_slices(MemoryDeviceRecord& record, const MemoryState& state) {
  if (record.first_slice == Ticks{}) record.first_slice = state.time;
  const auto age = static_cast<uint64_t>(std::max<int64_t>(state.time - record.first_slice, 0));
  auto& slices = record.slices;
  for (; age >> record.slice_shift >= slices.size(); ++record.slice_shift) {
    for (size_t i = 0; i < slices.size(); ++i)
      slices[i] = 2 * i < slices.size() ? merged(slices[2 * i], slices[2 * i + 1]) : kEmptySlice;
  }
  MemorySlice& slice = slices[age >> record.slice_shift];
  slice = merged(slice, {state.allocated, state.allocated, state.reserved, state.reserved});
}

}  // namespace

void MemoryLedger::allocated(const MemoryReport& report) {
  const std::lock_guard lock(mutex_);
  Device* device = device_for(report);
  if (device == nullptr) return;
  // PyTorch reports a mapping as freed only after unmapping it, so its address may already have been reused.
  if (const std::optional<Block> stale = device->blocks.take(report.address)) count(*device, *stale, -1);
  const Block block{report.bytes, site_for(*device, report)};
  if (device->blocks.insert(report.address, block)) {
    count(*device, block, 1);
    record_change(*device, report, block.bytes);
  } else if (report.recording != nullptr) {
    count_lost(report.recording->pool());
  }
}

void MemoryLedger::freed(const MemoryReport& report) {
  const std::lock_guard lock(mutex_);
  Device* device = device_for(report);
  const std::optional<Block> block = device != nullptr ? device->blocks.take(report.address) : std::nullopt;
  if (!block) return;
  count(*device, *block, -1);
  record_change(*device, report, -block->bytes);
}

void MemoryLedger::failed(const MemoryReport& report) {
  const std::lock_guard lock(mutex_);
  Device* device = device_for(report);
  if (device == nullptr) return;
  const uint64_t number = ++device->record->failures;
  if (report.recording == nullptr) return;
  OutOfMemoryRecord failure{head_of<OutOfMemoryRecord>(kOutOfMemoryTag, static_cast<uint32_t>(report.device)),
                            state_after(*device, report), report.bytes};
  auto* smallest = failure.largest_sites.data();
  device->sites.each([&](const MemorySiteRecord* site) {
    if (site->live.bytes <= smallest->bytes) return;
    *smallest = {site->stack, static_cast<uint32_t>(site->live.blocks), site->live.bytes};
    smallest = &*std::ranges::min_element(failure.largest_sites, {}, &OutOfMemoryRecord::Site::bytes);
  });
  if (number > kFailuresKept && device->last_failure != nullptr) {
    *device->last_failure = failure;
  } else {
    device->last_failure = append_to_journal(*report.recording, failure);
  }
}

MemoryLedger::Device* MemoryLedger::device_for(const MemoryReport& report) {
  const auto id = static_cast<uint32_t>(report.device);
  std::unique_ptr<Device>* link = &devices_;
  while (*link != nullptr && (*link)->first_record.head.value != id) link = &(*link)->next;
  if (*link == nullptr) {
    link->reset(new (std::nothrow) Device);
    if (*link == nullptr) return nullptr;
    MemoryDeviceRecord& record = (*link)->first_record;
    record.head = head_of<MemoryDeviceRecord>(kMemoryDeviceTag, id);
    record.peak_number = 1;
    record.slice_shift = kFirstSliceShift;
    record.slices.fill(kEmptySlice);
  }
  Device& device = **link;
  if (report.recording != nullptr && !std::exchange(device.append_tried, true)) {
    if (auto* placed = append_to_journal(*report.recording, device.first_record)) device.record = placed;
  }
  return &device;
}

MemorySiteRecord* MemoryLedger::site_for(Device& device, const MemoryReport& report) {
  if (report.stack == StackId::kNone) return nullptr;
  const auto key = static_cast<uint64_t>(report.stack);
  if (MemorySiteRecord* const* known = device.sites.find(key)) return *known;
  // Limit allocation sites to an eighth of the file, so that many distinct stacks leave room for events.
  if (site_count_ * sizeof(MemorySiteRecord) > report.recording->pool().capacity() * kChunkBytes / 8)
    return nullptr;
  ++site_count_;
  MemorySiteRecord* site = append_to_journal(
      *report.recording,
      MemorySiteRecord{head_of<MemorySiteRecord>(kMemorySiteTag, static_cast<uint32_t>(report.device)),
                       report.stack});
  return site != nullptr && device.sites.insert(key, site) ? site : nullptr;
}

void MemoryLedger::count(Device& device, const Block& block, int64_t sign) {
  device.allocated += sign * block.bytes;
  MemorySiteRecord* site = block.site;
  if (site == nullptr) return;
  if (site->saved_for != device.record->peak_number) {
    site->saved = site->live;
    store_release(site->saved_for, device.record->peak_number);
  }
  site->live = {site->live.bytes + sign * block.bytes, site->live.blocks + sign};
}

MemoryState MemoryLedger::state_after(const Device& device, const MemoryReport& report) {
  return {report.recording != nullptr ? read_ticks(report.recording->header().clock) : Ticks{},
          report.buffer != nullptr ? report.buffer->thread() : ThreadId::kNone, report.stack,
          report.allocated.value_or(device.allocated), report.reserved};
}

void MemoryLedger::record_change(Device& device, const MemoryReport& report, int64_t bytes) {
  const MemoryState state = state_after(device, report);
  MemoryDeviceRecord& record = *device.record;
  record.max_reserved = std::max(record.max_reserved, state.reserved);
  // A training loop reaches the same peak in every step. On a tie, prefer the latest peak inside a window: it
  // has more detail, and it is the one whose events the flight recorder keeps.
  if (state.allocated > record.peak.allocated ||
      (state.allocated == record.peak.allocated && report.in_window)) {
    record.peak = state;
    store_release(record.peak_number, record.peak_number + 1);
  }
  if (report.recording != nullptr) add_to_slices(record, state);
  if (!report.in_window || report.buffer == nullptr) return;
  report.buffer->events().append(MemoryEventRecord{
      head_of<MemoryEventRecord>(kMemoryEventTag, record.head.value), state, report.address, bytes});
}

}  // namespace torchprof
