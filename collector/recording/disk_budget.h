// Limits the disk space of a run's recordings on one host: at most MAX_RUN_MB, and at most a quarter of the
// space that would be free without them, so that the job can still write its checkpoints. All of the run's
// processes on the host add their bytes to one counter in shared memory.
#pragma once

#include <cstdint>
#include <string>

namespace torchprof {

// Returned instead of an errno when a request would exceed MAX_RUN_MB.
constexpr int kRunCapReached = -1;

// Each value is how many eighths of the budget that kind of request may fill. The remainder lets a rank that
// starts late, for example after a restart, still create a recording.
enum class DiskUse { kNewHelper = 6, kGrowth = 7, kNewProcess = 8 };

class DiskBudget {
 public:
  // Creates a budget that no other process shares, limited only by free disk space.
  DiskBudget();
  DiskBudget(uint64_t& used_bytes, uint64_t max_run_bytes)
      : used_bytes_(&used_bytes), max_run_bytes_(max_run_bytes) {}

  // Reserves `bytes` on the disk that holds `path`. Returns 0, ENOSPC or kRunCapReached.
  [[nodiscard]] int take(const std::string& path, uint64_t bytes, DiskUse use) const;
  void give_back(uint64_t bytes) const;
  // Deletes a recording and returns its bytes to the budget.
  void remove(const std::string& path) const;

 private:
  uint64_t* used_bytes_;
  uint64_t max_run_bytes_;
};

// Returns how many bytes recordings may take on the disk of `path`, including the `used_bytes` already there.
uint64_t share_of_disk(const std::string& path, uint64_t used_bytes);

}  // namespace torchprof
