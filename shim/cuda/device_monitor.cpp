#include "shim/cuda/device_monitor.h"

#include <unistd.h>

#include "shim/cuda/driver.h"
#include "shim/cuda/graph_captures.h"

namespace torchprof {
namespace {

// One more reading joins each record after every this many rounds.
constexpr uint64_t kRoundsPerGrowth = 2048;

using Readings = std::vector<DeviceStateRecord>;
using Field = uint32_t DeviceStateRecord::*;

uint32_t mean_of(const Readings& readings, Field field) {
  uint64_t sum = 0;
  uint64_t count = 0;
  for (const DeviceStateRecord& reading : readings) {
    if (reading.*field == kNoReading) continue;
    sum += reading.*field;
    ++count;
  }
  return count > 0 ? static_cast<uint32_t>(sum / count) : kNoReading;
}

uint32_t largest_of(const Readings& readings, Field field) {
  // Adding 1 wraps kNoReading round to the smallest value.
  return std::ranges::max(readings, {},
                          [&](const DeviceStateRecord& reading) { return reading.*field + 1; }).*
         field;
}

}  // namespace

void DeviceMonitor::run() {
  while (true) {
    sleep(1);
    const std::lock_guard lock(mutex_);
    if (finished_) return;
    ++rounds_;
    find_devices();
    for (auto& [ordinal, watched] : devices_) {
      if (watched.device) read(ordinal, watched);
    }
  }
}

void DeviceMonitor::find_devices() {
  std::vector<uint32_t> ordinals;
  std::vector<std::string> addresses;
  if (const OutsideGraphCaptures outside; outside) {
    ordinals = devices_in_use();
    std::erase_if(ordinals, [&](uint32_t ordinal) { return devices_.contains(ordinal); });
    for (const uint32_t ordinal : ordinals) addresses.push_back(pci_address_of(ordinal));
  }
  for (size_t i = 0; i < ordinals.size(); ++i)
    devices_.emplace(ordinals[i], Watched{NvmlDevice(addresses[i])});
}

void DeviceMonitor::read(uint32_t ordinal, Watched& watched) {
  DeviceStateRecord reading = watched.device.read();
  reading.time.end = read_ticks(recording_.header().clock);
  if (watched.since == Ticks{}) {
    watched.since = reading.time.end;
    watched.millijoules = reading.millijoules;
    return;
  }
  watched.readings.push_back(reading);
  if (watched.readings.size() > rounds_ / kRoundsPerGrowth) store(ordinal, watched);
}

void DeviceMonitor::store(uint32_t ordinal, Watched& watched) {
  using Record = DeviceStateRecord;
  const Readings readings = std::exchange(watched.readings, {});
  if (readings.empty()) return;
  Record record = readings.back();
  record.head = head_of<Record>(Tag::kDeviceState, ordinal);
  record.time.begin = std::exchange(watched.since, record.time.end);
  record.readings = static_cast<uint32_t>(readings.size());
  for (const Field field : {&Record::clock_mhz, &Record::milliwatts, &Record::busy_percent})
    record.*field = mean_of(readings, field);
  for (const Field field : {&Record::celsius, &Record::memory_mib, &Record::other_processes})
    record.*field = largest_of(readings, field);
  record.limited = {};
  for (const Record& reading : readings) {
    for (size_t i = 0; i < kClockLimits; ++i) record.limited[i] += reading.limited[i];
  }
  const uint64_t before = std::exchange(watched.millijoules, record.millijoules);
  record.millijoules = before != 0 && record.millijoules > before ? record.millijoules - before : 0;
  recording_.journal().append(record);
}

void DeviceMonitor::finish() {
  const std::unique_lock lock(mutex_, std::chrono::seconds(1));
  if (!lock) return;
  finished_ = true;
  for (auto& [ordinal, watched] : devices_) store(ordinal, watched);
}

}  // namespace torchprof
