// Python stacks by the hashes of their outlines, without a lock. It is apart from the recording's StackTable,
// which the entries of past eras would crowd out. Forgetting an entry only costs time.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "collector/format.h"

namespace torchprof {

class OutlinedStacks {
 public:
  [[nodiscard]] std::optional<StackId> find(uint64_t hash) const {
    for (const std::atomic<uint64_t>& slot : pairs_[hash % pairs_.size()]) {
      const uint64_t entry = slot.load(std::memory_order_acquire);
      if (entry >> 32 == check_of(hash)) return StackId{static_cast<uint32_t>(entry)};
    }
    return std::nullopt;
  }

  void remember(uint64_t hash, StackId stack) {
    auto& [newer, older] = pairs_[hash % pairs_.size()];
    older = newer.exchange(check_of(hash) << 32 | static_cast<uint32_t>(stack));
  }

 private:
  static uint64_t check_of(uint64_t hash) { return hash >> 32 | 1; }

  // A check, above the id.
  alignas(64) std::array<std::array<std::atomic<uint64_t>, 2>, 1 << 14> pairs_{};
};

}  // namespace torchprof
