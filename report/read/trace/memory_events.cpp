#include "report/read/trace/memory_events.h"

#include <unordered_set>

namespace torchprof {
namespace {

constexpr std::string_view kChange = "[memory]";
constexpr std::string_view kFailure = "[OutOfMemory]";
// More than any block or device has, and small enough for sums.
constexpr int64_t kMaxBytes = int64_t{1} << 48;

// Old traces have sizes but no totals. Computes the smallest running totals that never go negative.
void compute_totals(std::vector<MemoryEvent>& events) {
  int64_t total = 0;
  int64_t lowest = 0;
  for (MemoryEvent& event : events) {
    event.allocated = total += event.bytes;
    lowest = std::min(lowest, total);
  }
  for (MemoryEvent& event : events) event.allocated -= lowest;
}

// Shared memory and mapped files are reported with a total of 0, and their own size as reserved.
void add_mappings_to_totals(std::vector<MemoryEvent>& events) {
  std::unordered_set<uint64_t> mappings;
  int64_t mapped = 0;
  int64_t others = 0;
  for (MemoryEvent& event : events) {
    const bool maps = event.bytes > 0 && event.allocated == 0;
    if (maps) mappings.insert(event.address);
    if (maps || (event.bytes < 0 && mappings.erase(event.address) != 0)) {
      mapped = std::max<int64_t>(mapped + event.bytes, 0);
    } else {
      others = event.allocated;
    }
    event.allocated = others + mapped;
    event.reserved = 0;
  }
}

}  // namespace

bool MemoryImporter::wants(const Fields& event) {
  const std::string_view name = event.text("name");
  return name == kChange || name == kFailure;
}

void MemoryImporter::add(size_t process, int64_t tid, Nanos time, const Fields& event, const Fields& args) {
  const std::optional<int64_t> bytes = args.integer("Bytes");
  const std::optional<int64_t> type = args.integer("Device Type");
  if (!bytes || !type) return;
  const Device device{static_cast<int32_t>(*type),
                      *type == 0 ? -1 : static_cast<int32_t>(args.integer("Device Id").value_or(-1))};
  const auto total = [&](Key key) {
    return std::clamp<int64_t>(args.integer(key).value_or(0), 0, kMaxBytes);
  };
  const MemoryMoment moment{time, tid, total("Total Allocated"), total("Total Reserved")};
  if (event.text("name") == kFailure) {
    devices_[{process, device}].memory.failures.push_back({{moment}, *bytes});
  } else if (*bytes != 0 && *bytes > -kMaxBytes && *bytes < kMaxBytes) {
    ImportedMemory& imported = devices_[{process, device}];
    imported.lacks_totals |= !args.integer("Total Allocated");
    imported.memory.events.push_back(
        {moment, static_cast<uint64_t>(args.integer("Addr").value_or(0)), *bytes});
  }
}

void MemoryImporter::finish(Profile& profile) {
  for (auto& [owner, imported] : devices_) {
    DeviceMemory& memory = imported.memory;
    std::ranges::stable_sort(memory.events, {}, &MemoryEvent::time);
    std::ranges::stable_sort(memory.failures, {}, &OutOfMemory::time);
    memory.failure_count = memory.failures.size();
    if (imported.lacks_totals) {
      compute_totals(memory.events);
      profile.notices.emplace_back(
          "The memory events have no totals, so memory figures leave out tensors that are older than the "
          "trace and outlive it.");
    } else if (owner.second.is_cpu()) {
      add_mappings_to_totals(memory.events);
    }
    profile.processes[owner.first].memory[owner.second] = std::move(memory);
  }
}

}  // namespace torchprof
