// Reads memory that other threads are changing or freeing. The kernel does the copying, so a bad address
// gives an error and never a signal. The bytes may still be torn or stale, and callers must check them.
#pragma once

#include <sys/uio.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

namespace torchprof {

using Address = uintptr_t;

inline Address address_of(const void* object) { return reinterpret_cast<Address>(object); }

// Returns 0 or an errno.
int copy_memory(Address from, void* to, size_t bytes);

// A cache of blocks. Successive walks of one structure mostly touch the same blocks, so each walk begins by
// copying all the blocks of the previous walk in one system call. That is also the least likely to be torn.
class MemoryCopy {
 public:
  void refresh();

  template <typename T>
  std::optional<T> at(Address address) {
    const std::byte* found = address % alignof(T) == 0 ? find(address) : nullptr;
    if (found == nullptr) return std::nullopt;
    T value;
    std::memcpy(&value, found, sizeof value);
    return value;
  }

 private:
  static constexpr size_t kBlockBytes = 512;
  struct Block {
    Address start = 0;
    bool used = false;
    std::array<std::byte, kBlockBytes> bytes{};
  };

  const std::byte* find(Address address);

  std::vector<Block> blocks_;
  std::vector<Address> wanted_;  // the starts of the first blocks, which refresh() copied, in order
  std::vector<iovec> from_;
  std::vector<iovec> to_;
};

}  // namespace torchprof
