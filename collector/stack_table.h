// Turns a stack into its id. Looking one up by its hash takes no lock; the first time, its frames are added
// to the journal one by one, each of them once.
#pragma once

#include <map>
#include <optional>

#include "collector/journal.h"

namespace torchprof {

class StackTable {
 public:
  StackTable(Journal& journal, ChunkPool& pool) : journal_(journal), pool_(pool) {}

  // Nothing if it has to be worked out, which may give kNone.
  [[nodiscard]] std::optional<StackId> find(uint64_t hash) const {
    for (size_t probe = 0; probe < kProbes; ++probe) {
      const uint64_t entry = entries_[(hash + probe) % kEntries].load(std::memory_order_acquire);
      if (entry >> 32 == check_of(hash)) return StackId{static_cast<uint32_t>(entry)};
      if (entry == 0) break;
    }
    return std::nullopt;
  }
  void remember(uint64_t hash, StackId stack);

  // kNone if the journal is full.
  StackId intern(const FrameRecord& frame) { return StackId{intern(std::as_bytes(std::span(&frame, 1)))}; }
  ModuleId intern(const ModuleRecord& module) {
    return ModuleId{intern(std::as_bytes(std::span(&module, 1)))};
  }
  // True for the first caller.
  bool is_new() { return !used_.exchange(true); }

 private:
  static constexpr size_t kEntries = 1 << 17;
  static constexpr size_t kProbes = 4;

  static uint64_t check_of(uint64_t hash) { return std::max<uint64_t>(hash >> 32, 1); }
  uint32_t intern(std::span<const std::byte> record);

  Journal& journal_;
  ChunkPool& pool_;
  std::atomic<bool> used_ = false;
  std::mutex mutex_;
  std::map<std::array<uint64_t, 4>, uint32_t> records_;
  std::array<std::atomic<uint64_t>, kEntries> entries_ = {};  // the hash's high half, above the id
};

}  // namespace torchprof
