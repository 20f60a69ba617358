// Stacks' ids by their hashes, in a fixed space and without a lock. Forgetting an entry only costs time.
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
  // Nothing if it has to be worked out, which may give kNone.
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

  std::array<std::atomic<uint64_t>, kEntries> entries_ = {};  // the hash's high half, above the id
};

}  // namespace torchprof
