// How much disk a run's recordings may take on one host: at most MAX_RUN_MB, and at most a quarter of the
// space that would be free without them, so that the job can still write its checkpoints. All the run's
// processes on the host count their bytes in one shared word.
#pragma once

#include <cstdint>
#include <string>

namespace torchprof {

// Returned in place of an errno when MAX_RUN_MB is what refuses the bytes.
constexpr int kRunCapReached = -1;

// Each use may fill only so many eighths of the budget. What is left lets a rank that starts late, as after
// a restart, still have a recording.
enum class DiskUse { kNewHelper = 6, kGrowth = 7, kNewProcess = 8 };

class DiskBudget {
 public:
  // A budget that no other process shares, and that only the disk limits.
  DiskBudget();
  DiskBudget(uint64_t& used_bytes, uint64_t max_run_bytes)
      : used_bytes_(&used_bytes), max_run_bytes_(max_run_bytes) {}

  // `path` is on the disk in question. Returns 0, ENOSPC or kRunCapReached.
  [[nodiscard]] int take(const std::string& path, uint64_t bytes, DiskUse use) const;
  void give_back(uint64_t bytes) const;
  // Deletes a recording, and gives its bytes back.
  void remove(const std::string& path) const;

 private:
  uint64_t* used_bytes_;
  uint64_t max_run_bytes_;
};

// What we may write on the disk that holds `path`, counting the `used_bytes` that we have written there.
uint64_t share_of_disk(const std::string& path, uint64_t used_bytes);

}  // namespace torchprof
