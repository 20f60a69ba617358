#include "collector/recording/disk_budget.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

namespace torchprof {
namespace {

// Recordings get at least this much space, because a smaller recording would hold nothing useful.
constexpr uint64_t kMinShareBytes = 1 << 20;
// Space that is always left free, even if the share then falls below kMinShareBytes.
constexpr uint64_t kSpareBytes = 16 << 20;

uint64_t unshared_bytes;

}  // namespace

DiskBudget::DiskBudget() : DiskBudget(unshared_bytes, UINT64_MAX) {}

int DiskBudget::take(const std::string& path, uint64_t bytes, DiskUse use) const {
  const auto part_of = [use](uint64_t budget) { return budget / 8 * static_cast<uint64_t>(use); };
  const uint64_t before = std::atomic_ref(*used_bytes_).fetch_add(bytes);
  int error = before + bytes > part_of(max_run_bytes_) ? kRunCapReached : 0;
  if (error == 0 && before + bytes > part_of(share_of_disk(path, before))) error = ENOSPC;
  if (error != 0) give_back(bytes);
  return error;
}

void DiskBudget::give_back(uint64_t bytes) const {
  const std::atomic_ref used(*used_bytes_);
  // Clamp at zero, because a deleted recording may belong to another user and never have been counted.
  for (uint64_t before = used; !used.compare_exchange_weak(before, before - std::min(before, bytes));) {
  }
}

void DiskBudget::remove(const std::string& path) const {
  struct stat file {};
  if (lstat(path.c_str(), &file) == 0 && unlink(path.c_str()) == 0)
    give_back(static_cast<uint64_t>(file.st_size));
}

uint64_t share_of_disk(const std::string& path, uint64_t used_bytes) {
  struct statvfs disk {};
  if (statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) return UINT64_MAX;
  const uint64_t room = disk.f_bavail * disk.f_frsize + used_bytes;
  const uint64_t spare = std::min({kSpareBytes, disk.f_blocks * disk.f_frsize / 8, room});
  return std::min(std::max(kMinShareBytes, room / 4), room - spare);
}

}  // namespace torchprof
