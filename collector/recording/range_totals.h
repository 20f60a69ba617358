// Each range's time in the current step, kept without a lock whether or not spans are being recorded.
//
// One word per name holds how many threads are inside it and, above that, the sum of their exit times less
// their entry times. So one atomic add records an edge, and the time so far can be read at any instant, even
// of a range that is still open.
#pragma once

#include <array>
#include <atomic>
#include <vector>

#include "collector/recording/format.h"

namespace torchprof {

class RangeTotals {
 public:
  static constexpr size_t kNames = 256;
  static constexpr uint16_t kNoSlot = UINT16_MAX;
  // How deep one thread is in each name, so that recursion counts once.
  using Depths = std::array<std::atomic<uint32_t>, kNames>;

  // Returns the slot to pass to end(): kNoSlot if there are too many names.
  uint16_t begin(NameId name, Depths& depths, Ticks now);
  void end(uint16_t slot, Depths& depths, Ticks now);

  // Appends the totals since the last call. One thread at a time.
  void take(Ticks now, std::vector<RangeTotal>& totals);

 private:
  struct Slot {
    std::atomic<NameId> name{};
    std::atomic<uint32_t> calls = 0;
    std::atomic<uint64_t> word = 0;
    uint64_t taken = 0;
  };

  std::array<Slot, kNames> slots_;
};

}  // namespace torchprof
