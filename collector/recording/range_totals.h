// Totals the time spent in each range name during the current step, without a lock, even outside windows.
//
// Each name has one atomic word. The low bits count the threads inside the range, and the high bits hold the
// sum of exit times minus the sum of entry times. One atomic add therefore records an entry or an exit, and
// the total can be read at any time, even while a range is open.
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
  // One thread's nesting depth in each name, so that recursive ranges are timed only once.
  using Depths = std::array<std::atomic<uint32_t>, kNames>;

  // Returns the slot to pass to end(): kNoSlot if there are too many names.
  uint16_t begin(NameId name, Depths& depths, Ticks now);
  void end(uint16_t slot, Depths& depths, Ticks now);

  // Appends the totals since the last call. Only one thread may call this at a time.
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
