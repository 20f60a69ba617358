#include "collector/recording/range_totals.h"

#include <algorithm>

namespace torchprof {
namespace {

constexpr int kThreadBits = 12;
constexpr uint64_t kThreadMask = (1 << kThreadBits) - 1;

uint64_t shifted(Ticks ticks) { return static_cast<uint64_t>(ticks) << kThreadBits; }

}  // namespace

uint16_t RangeTotals::begin(NameId name, Depths& depths, Ticks now) {
  const size_t home = static_cast<uint32_t>(name) * 0x9e3779b1U >> 24;
  for (size_t probe = 0; probe < kNames; ++probe) {
    const auto index = static_cast<uint16_t>((home + probe) % kNames);
    Slot& slot = slots_[index];
    NameId owner = slot.name.load(std::memory_order_relaxed);
    if (owner == NameId::kNone && slot.name.compare_exchange_strong(owner, name)) owner = name;
    if (owner != name) continue;
    slot.calls.fetch_add(1, std::memory_order_relaxed);
    if (depths[index].fetch_add(1, std::memory_order_relaxed) == 0) slot.word += 1 - shifted(now);
    return index;
  }
  return kNoSlot;
}

void RangeTotals::end(uint16_t slot, Depths& depths, Ticks now) {
  if (slot != kNoSlot && depths[slot].fetch_sub(1, std::memory_order_relaxed) == 1)
    slots_[slot].word += shifted(now) - 1;
}

void RangeTotals::take(Ticks now, std::vector<RangeTotal>& totals) {
  for (Slot& slot : slots_) {
    const NameId name = slot.name.load(std::memory_order_relaxed);
    if (name == NameId::kNone) continue;
    const uint64_t word = slot.word;
    const uint64_t so_far = (word & ~kThreadMask) + (word & kThreadMask) * shifted(now);
    // Clamp at zero, because another thread may have entered the range just after `now`.
    const int64_t ticks =
        std::max<int64_t>(static_cast<int64_t>(so_far - std::exchange(slot.taken, so_far)) >> kThreadBits, 0);
    const uint32_t calls = slot.calls.exchange(0, std::memory_order_relaxed);
    if (calls != 0 || ticks != 0) totals.push_back({name, calls, ticks});
  }
}

}  // namespace torchprof
