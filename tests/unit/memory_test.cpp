#include <map>
#include <random>

#include "collector/recording/memory_ledger.h"
#include "tests/unit/scratch_recording.h"

namespace torchprof {
namespace {

TEST(MemoryLedger, KnowsWhatEachStackHeldAtThePeakOfARandomRun) {
  ScratchRecording scratch;
  MemoryLedger ledger;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::map<uint64_t, std::pair<StackId, int64_t>> blocks;
  std::map<StackId, int64_t> live;
  std::map<StackId, int64_t> at_peak;
  int64_t total = 0;
  int64_t peak = 0;
  for (int i = 0; i < 20000; ++i) {
    MemoryReport report{.device = MemoryDeviceId::kCpu,
                        .address = 64 * (1 + random() % 2000),
                        .bytes = static_cast<int64_t>(1 + random() % 1000),
                        .recording = scratch.operator->(),
                        .stack = static_cast<StackId>(1 + random() % 20)};
    if (const auto block = blocks.extract(report.address)) {
      ledger.freed(report);
      live[block.mapped().first] -= block.mapped().second;
      total -= block.mapped().second;
    } else {
      ledger.allocated(report);
      blocks[report.address] = {report.stack, report.bytes};
      live[report.stack] += report.bytes;
      total += report.bytes;
    }
    if (total > peak) std::tie(peak, at_peak) = std::tie(total, live);
  }
  const RecordedMemory memory = scratch.read().memory;
  const MemoryDeviceRecord& device = memory.devices.at(0);
  std::map<StackId, int64_t> found;
  for (const MemorySiteRecord& site : memory.sites)
    found[site.stack] = site.at_peak(device.peak_number).bytes;
  EXPECT_EQ(device.peak.allocated, peak);
  EXPECT_EQ(found, at_peak);
  EXPECT_EQ(std::ranges::max(device.slices, {}, &MemorySlice::max_allocated).max_allocated, peak);
}

}  // namespace
}  // namespace torchprof
