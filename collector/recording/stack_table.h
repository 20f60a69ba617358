// Interns stacks. Looking a stack up by its hash takes no lock. A new stack's frames are appended to the
// journal one by one, and a frame that several stacks share is stored only once.
#pragma once

#include <map>
#include <optional>

#include "collector/recording/journal.h"
#include "collector/recording/stack_cache.h"

namespace torchprof {

class StackTable {
 public:
  StackTable(Journal& journal, ChunkPool& pool) : journal_(journal), pool_(pool) {}

  [[nodiscard]] std::optional<StackId> find(uint64_t hash) const { return by_hash_.find(hash); }
  void remember(uint64_t hash, StackId stack) { by_hash_.remember(hash, stack); }

  // Both overloads return kNone if the journal is full.
  StackId intern(const FrameRecord& frame) { return StackId{intern(std::as_bytes(std::span(&frame, 1)))}; }
  ModuleId intern(const ModuleRecord& module) {
    return ModuleId{intern(std::as_bytes(std::span(&module, 1)))};
  }
  bool is_new() { return !used_.exchange(true); }  // true only for the first call

 private:
  uint32_t intern(std::span<const std::byte> record);

  Journal& journal_;
  ChunkPool& pool_;
  std::atomic<bool> used_ = false;
  std::mutex mutex_;
  std::map<std::array<uint64_t, 4>, uint32_t> records_;
  StackCache<1 << 17> by_hash_;
};

}  // namespace torchprof
