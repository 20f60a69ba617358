// A fixed-size, lock-free cache from a stack's hash to its id. Losing an entry costs only time.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "collector/recording/format.h"

namespace torchprof {

template <size_t kEntries>
class StackCache {
 public:
  // Returns nullopt on a miss. A hit may be StackId::kNone, for a stack that could not be stored.
  [[nodiscard]] std::optional<StackId> find(uint64_t hash) const {
    for (size_t probe = 0; probe < kProbes; ++probe) {
      const uint64_t entry = entries_[(hash + probe) % kEntries].load(std::memory_order_acquire);
      if (entry >> 32 == check_of(hash)) return StackId{static_cast<uint32_t>(entry)};
      if (entry == 0) break;
    }
    return std::nullopt;
  }

  void remember(uint64_t hash, StackId stack) {
    size_t probe = 0;
    while (probe < kProbes && entries_[(hash + probe) % kEntries].load(std::memory_order_relaxed) != 0)
      ++probe;
    if (probe == kProbes) probe = (hash >> 20) % kProbes;
    entries_[(hash + probe) % kEntries].store(check_of(hash) << 32 | static_cast<uint32_t>(stack),
                                              std::memory_order_release);
  }

 private:
  static constexpr size_t kProbes = 4;

  static uint64_t check_of(uint64_t hash) { return std::max<uint64_t>(hash >> 32, 1); }

  std::array<std::atomic<uint64_t>, kEntries> entries_ = {};  // high 32 bits of the hash, then the id
};

}  // namespace torchprof
