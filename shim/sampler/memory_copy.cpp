#include "shim/sampler/memory_copy.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>
#include <utility>

namespace torchprof {
namespace {

constexpr size_t kMaxBlocks = 1024;  // the most that one system call takes

// Uses this thread's id, because the process's id stops working once the first thread has exited.
ssize_t copy_all(std::span<const iovec> from, std::span<const iovec> to) {
  return syscall(SYS_process_vm_readv, syscall(SYS_gettid), to.data(), to.size(), from.data(), from.size(),
                 0);
}

iovec bytes_at(Address address, size_t bytes) {
  return {reinterpret_cast<void*>(address), bytes};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

int copy_memory(Address from, void* to, size_t bytes) {
  const ssize_t copied = copy_all(std::array{bytes_at(from, bytes)}, std::array{iovec{to, bytes}});
  return copied < 0 ? errno : static_cast<size_t>(copied) == bytes ? 0 : EFAULT;
}

void MemoryCopy::refresh() {
  std::vector<iovec> from;
  std::vector<iovec> to;
  size_t kept = 0;
  for (Block& block : blocks_) {
    if (!std::exchange(block.used, false)) continue;
    Block& place = blocks_[kept++];
    place.start = block.start;
    to.push_back({place.bytes.data(), kBlockBytes});
    from.push_back(bytes_at(place.start, kBlockBytes));
  }
  const ssize_t copied = kept == 0 ? 0 : copy_all(from, to);
  blocks_.resize(static_cast<size_t>(std::max<ssize_t>(copied, 0)) / kBlockBytes);
  latest_ = 0;
}

const std::byte* MemoryCopy::find(Address address) {
  const Address start = address - address % kBlockBytes;
  size_t tried = 0;
  for (; tried < blocks_.size() && blocks_[latest_].start != start; ++tried)
    latest_ = (latest_ + 1) % blocks_.size();
  if (tried == blocks_.size()) {
    Block block{start};
    if (blocks_.size() == kMaxBlocks || copy_memory(start, block.bytes.data(), kBlockBytes) != 0)
      return nullptr;
    latest_ = blocks_.size();
    blocks_.push_back(block);
  }
  blocks_[latest_].used = true;
  return blocks_[latest_].bytes.data() + (address - start);
}

}  // namespace torchprof
