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

ssize_t copy_all(std::span<const iovec> from, std::span<const iovec> to) {
  return syscall(SYS_process_vm_readv, getpid(), to.data(), to.size(), from.data(), from.size(), 0);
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
  wanted_.clear();
  for (const Block& block : blocks_) {
    if (block.used) wanted_.push_back(block.start);
  }
  std::ranges::sort(wanted_);
  blocks_.resize(wanted_.size());
  from_.clear();
  to_.clear();
  for (size_t i = 0; i < wanted_.size(); ++i) {
    blocks_[i].start = wanted_[i];
    blocks_[i].used = false;
    to_.push_back({blocks_[i].bytes.data(), kBlockBytes});
    // The kernel's cost is mostly for each range, so neighbouring blocks share one.
    if (i > 0 && wanted_[i - 1] + kBlockBytes == wanted_[i]) {
      from_.back().iov_len += kBlockBytes;
    } else {
      from_.push_back(bytes_at(wanted_[i], kBlockBytes));
    }
  }
  const ssize_t copied = wanted_.empty() ? 0 : copy_all(from_, to_);
  wanted_.resize(static_cast<size_t>(std::max<ssize_t>(copied, 0)) / kBlockBytes);
  blocks_.resize(wanted_.size());
}

const std::byte* MemoryCopy::find(Address address) {
  const Address start = address - address % kBlockBytes;
  auto block = blocks_.begin() + (std::ranges::lower_bound(wanted_, start) - wanted_.begin());
  if (block == blocks_.end() || block->start != start)
    block = std::ranges::find(blocks_.begin() + std::ssize(wanted_), blocks_.end(), start, &Block::start);
  if (block == blocks_.end()) {
    Block added{start};
    if (blocks_.size() == kMaxBlocks || copy_memory(start, added.bytes.data(), kBlockBytes) != 0)
      return nullptr;
    block = blocks_.insert(block, added);
  }
  block->used = true;
  return block->bytes.data() + (address - start);
}

}  // namespace torchprof
